// What the page says when something goes wrong. The service gives a code and a cause; the way out is worded here.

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
  no_such_entry: "This entry has been withdrawn or confirmed meanwhile.",
  no_such_visitor: "The kiosk has recognised this visitor after all, or their minute is over. Look at who is in.",
  other_person: "This person has been renamed meanwhile, so nothing was changed. Look them up again.",
  bad_option: "The service could not use what was typed. Check it, and try again.",
  name_taken: "Someone else has this name or staff number.",
  last_photo: "This is now their only photo, so it was kept. To erase it, erase the person.",
  empty_gallery: "Nobody is enrolled yet. Start on the Enrol tab.",
  too_close: "The face fits two people about equally. If they are one person, merge them on the People tab.",
  other_camera: `This camera's pictures cannot be compared with the enrolled photos. ${ASK_FOR_HELP}`,
  unknown_camera: "The faces are alike, but a cover or a poor picture may be the cause. Try again uncovered, in good light.",
  no_gallery: `The list of people cannot be found. ${ASK_FOR_HELP}`,
  gallery_damaged: `The list of people is damaged. ${ASK_FOR_HELP}`,
  disk_full: `The service's disk is full. ${ASK_FOR_HELP}`,
};

export function wordsFor({ code, message }, status = 200) {
  return WORDS[code] ?? (status >= 500 ? `The service has a fault (${code}). ${ASK_FOR_HELP}` : message);
}
