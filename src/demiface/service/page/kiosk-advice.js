// What the kiosk tells a visitor who has no name yet. Each message says what to do next.

/** @typedef {{ tone: string, headline: string, detail?: string, picture?: string }} Message */

// Most faces match within this many milliseconds, and need no advice.
const USUAL_WAIT = 900;
// By this time the service has searched with the best frames, so a doubtful answer will not change.
const FULL_SEARCH = 2500;
// After this time the visitor is also told to see reception.
const LONG_WAIT = 7000;
const FLAWS = {
  too_small: ["Come closer"],
  blurred: ["Hold still"],
  too_dark: ["Step into the light", "Your face is too dark"],
  too_bright: ["Step out of the glare", "Your face is too bright"],
  low_contrast: ["Step into even light", "Your face is hard to see"],
  noisy: ["Step into the light", "The picture is too grainy"],
  turned_away: ["Look at the camera"],
  distorted: ["Step back a little"],
};

/**
 * `waited` is how many milliseconds this face has been in view.
 * @returns {Message}
 */
export function adviceFor({ outcome, reason, problems, covered }, waited) {
  const wayOut = waited > LONG_WAIT ? "Or see reception" : "";
  if (reason?.code === "not_live") {
    return { tone: "doubt", picture: "turn", headline: "Turn your head", detail: wayOut || "Slowly, to each side" };
  }
  if (reason?.code === "named_twice") return { tone: "doubt", headline: "One at a time, please", detail: wayOut };
  const isOverdue = waited > USUAL_WAIT;
  const [flaw, cause] = FLAWS[problems[0]] ?? [];
  // Lowering a mask blurs a frame, and that must not replace the request to lower it.
  if (flaw && !(isOverdue && problems[0] === "blurred" && covered.length)) {
    return { tone: "doubt", headline: flaw, detail: wayOut || cause };
  }
  if (reason?.code === "empty_gallery") return { tone: "no", headline: "Please see reception" };
  if (isOverdue && (covered.includes("mouth") || covered.includes("nose"))) {
    return { tone: "doubt", picture: "mask", headline: "Lower your mask", detail: wayOut || "Just for a moment" };
  }
  if (isOverdue && covered.includes("eyes")) {
    return { tone: "doubt", headline: "Take off your sunglasses", detail: wayOut || "Just for a moment" };
  }
  if (outcome === "no_match") return { tone: "no", headline: "Not recognised", detail: "Please see reception" };
  // Reasons such as `other_camera` and `too_close` get no outcome until the visitor leaves, so do not wait for one.
  const isDoubtful = waited > FULL_SEARCH && reason && !["no_match", "poor_photo", "too_small"].includes(reason.code);
  if (outcome || wayOut || isDoubtful) return { tone: "no", headline: "Cannot tell", detail: "Please see reception" };
  return { tone: "", headline: "Look at the camera", detail: "One moment…" };
}
