// Names, numbers and advice on a face, in words.

export const inWords = (items) => new Intl.ListFormat("en-GB").format(items);
export const counted = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;
export const nameOf = ({ person, label }) => label ?? person;
export const fullNameOf = ({ person, label }) => (label ? `${label} (${person})` : person);
export const dayOf = (date) => new Date(date.length > 10 ? date : `${date}T12:00`).toLocaleDateString(undefined, { dateStyle: "medium" });

const FLAWS = {
  blurred: ["blurred", "hold still"],
  too_dark: ["too dark", "add light"],
  too_bright: ["too bright", "move out of the glare"],
  too_small: ["too small", "come closer"],
  low_contrast: ["too flat", "avoid light from behind"],
  noisy: ["too grainy", "add light"],
  distorted: ["distorted", "step back a little"],
  turned_away: ["turned away", "look at the camera"],
  damaged: ["damaged", "add another photo"],
};

export const flawsIn = (problems) => inWords(problems.map((code) => FLAWS[code]?.[0] ?? code.replaceAll("_", " ")));
export const qualityAdvice = (problems) => `The face is ${flawsIn(problems)}: ${FLAWS[problems[0]]?.[1] ?? "try again"}.`;

/** What to do about parts of a face that are covered, or were never seen. Empty if nothing. */
export function coverAdvice(parts, state, remedy) {
  const hidden = parts.filter((part) => part !== "forehead");
  if (!hidden.length) return "";
  const [eyes, mouth] = ["eyes", "mouth"].map((part) => hidden.includes(part));
  const without = eyes === mouth ? "anything in front of the face" : eyes ? "sunglasses" : "a mask or scarf";
  const sentence = `${inWords(hidden)} ${state}: ${remedy} without ${without}.`;
  return sentence[0].toUpperCase() + sentence.slice(1);
}
