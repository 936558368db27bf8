// Waiting, and taking turns.

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** Gives a function that runs the jobs given to it in order, at most so many at once. */
export function lanes(most) {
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
