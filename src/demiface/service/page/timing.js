// Pauses and queues.

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** Gives a function that starts the jobs given to it in order, with at most `most` running at once. */
export function limitedQueue(most) {
  const waiting = [];
  let free = most;
  return async (job) => {
    if (free) free -= 1;
    else await new Promise((start) => waiting.push(start));
    try {
      return await job();
    } finally {
      if (waiting.length) waiting.shift()();
      else free += 1;
    }
  };
}
