
// What the page tells a receptionist. The service gives a code and a cause; the way out is worded here.
const inWords = (items) => new Intl.ListFormat("en-GB").format(items);
const counted = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;
const nameOf = ({ person, label }) => label ?? person;
const fullNameOf = ({ person, label }) => (label ? `${label} (${person})` : person);
const dayOf = (date) => new Date(date.length > 10 ? date : `${date}T12:00`).toLocaleDateString(undefined, { dateStyle: "medium" });

const ASK_FOR_HELP = "Tell whoever looks after this service.";
const WORDS = {
  unreachable: "The service did not answer. Try again, and if that fails, tell whoever looks after it.",
  unreadable: "This file cannot be read. Has it been moved?",
  empty_folder: "This folder is empty.",
  busy: "The service is busy. Try again in a moment.",
  gallery_busy: "Someone else is changing the list of people. Try again in a moment.",
  upload_unfinished: "The photo took too long to send. Try again.",
  upload_too_large: "This file is too large to send. Use a smaller copy.",
  no_token: "This token is not the service's. Copy the link again.",
  wrong_token: "This token is not the service's. Copy the link again.",
  no_face: "No face was found. Use a photo in which it is larger and well lit.",
  several_faces: "Several faces are in view. One person at a time, please.",
  different_faces: "This is not the face in the other photos under that name. Check the name.",
  too_many_faces: "There are too many faces. Use a photo of fewer people.",
  no_such_person: "This person has been erased or merged meanwhile.",
  no_such_photo: "This photo has been erased meanwhile.",
  other_person: "This person has been renamed meanwhile, so nothing was changed. Look them up again.",
  bad_option: "The service could not use what was typed. Check it, and try again.",
  name_taken: "Someone else has this name or staff number.",
  last_photo: "This is now their only photo, so it was kept. To erase it, erase the person.",
  empty_gallery: "Nobody is enrolled yet. Start on the Enrol tab.",
  too_close: "The face fits two people about equally. If they are one person, merge them on the People tab.",
  unknown_camera: `The faces are alike, but the camera may be the cause. ${ASK_FOR_HELP}`,
  no_gallery: `The list of people cannot be found. ${ASK_FOR_HELP}`,
  gallery_damaged: `The list of people is damaged. ${ASK_FOR_HELP}`,
  disk_full: `The service's disk is full. ${ASK_FOR_HELP}`,
};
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

function wordsFor({ code, message }, status = 200) {
  return WORDS[code] ?? (status >= 500 ? `The service has a fault (${code}). ${ASK_FOR_HELP}` : message);
}

const flawsIn = (problems) => inWords(problems.map((code) => FLAWS[code]?.[0] ?? code.replaceAll("_", " ")));
const qualityAdvice = (problems) => `The face is ${flawsIn(problems)}: ${FLAWS[problems[0]]?.[1] ?? "try again"}.`;

/** What to do about parts of a face that are covered, or were never seen. Empty if nothing. */
function coverAdvice(parts, state, remedy) {
  const hidden = parts.filter((part) => part !== "forehead");
  if (!hidden.length) return "";
  const [eyes, mouth] = ["eyes", "mouth"].map((part) => hidden.includes(part));
  const without = eyes === mouth ? "anything in front of the face" : eyes ? "sunglasses" : "a mask or scarf";
  const sentence = `${inWords(hidden)} ${state}: ${remedy} without ${without}.`;
  return sentence[0].toUpperCase() + sentence.slice(1);
}

/** `other` is whom the photo looks like, in words. */
function warningAbout({ code, message }, name, other) {
  return {
    wrong_person: `This looks like ${other}, and unlike the other photos of ${name}. If it is not ${name}, press Undo.`,
    same_person: `This looks like ${other}. If they are one person, merge them on the People tab. If the name is wrong, press Undo.`,
    unlike_others: `This looks unlike the other photos of ${name}. If it is someone else, press Undo.`,
    replaced_photo: `An older photo with this file name looks like someone else. Look at ${name} on the People tab.`,
  }[code] ?? message;
}

const caution = (text) => text && element("p", { className: "caution" }, text);
