"use strict";
// The scripts of this folder are joined into one, in the order that app.py gives.
const byId = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
const inWords = (items) => new Intl.ListFormat("en-GB").format(items);
const counted = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;
const session = { kiosk: false, tab: "identify" };

/** Strings among the children become text nodes, so a name is never read as markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

class Trouble extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** The service's answer. A photo's line comes back even if it holds an error; other refusals are thrown. */
async function call(method, path, { photos = [], name, tries = 4 } = {}) {
  const body = photos.length ? new FormData() : undefined;
  for (const photo of photos) body.append("photo", photo);
  if (name !== undefined) body.append("name", name);
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  let response, answer;
  try {
    response = await fetch(path, { method, body, headers });
    answer = await response.json();
  } catch {
    throw new Trouble({ code: "unreachable", message: "The service did not answer. Is it still running?" });
  }
  if (response.status === 503 && tries > 1) {
    await pause(1000);
    return call(method, path, { photos, name, tries: tries - 1 });
  }
  if (response.status === 401) askForToken();
  if (!response.ok && !answer.faces) throw new Trouble(answer.error);
  return answer;
}

/** Runs what a person asked for, once at a time for each control, and shows what goes wrong. */
async function act(control, action) {
  if (control.ariaDisabled === "true") return;
  // Not `disabled`, which would take the keyboard's focus away.
  control.ariaDisabled = "true";
  byId("trouble").textContent = "";
  try {
    await action();
  } catch (error) {
    byId("trouble").textContent = error.message;
  } finally {
    control.ariaDisabled = "false";
  }
}

/** Calls `take` with the files chosen in this input, or dropped anywhere while its tab is open. */
function onPhotos(input, take) {
  let turn = Promise.resolve();
  const inTurn = (files) => {
    if (files.length) turn = turn.then(() => act(input, () => take(files)));
  };
  input.addEventListener("change", () => {
    inTurn([...input.files]);
    input.value = "";
  });
  document.addEventListener("drop", (event) => {
    if (input.checkVisibility()) inTurn([...event.dataTransfer.files]);
  });
}

for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    // Left alone, the browser would leave the page to show the photo.
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
  });
}

/** What to do about parts of a face that are covered, or were never seen. Empty if nothing. */
function coverAdvice(parts, state, remedy) {
  const hidden = parts.filter((part) => part !== "forehead");
  if (!hidden.length) return "";
  const [eyes, mouth] = ["eyes", "mouth"].map((part) => hidden.includes(part));
  const without = eyes === mouth ? "anything in front of the face" : eyes ? "sunglasses" : "a mask or scarf";
  const sentence = `${inWords(hidden)} ${state}: ${remedy} without ${without}.`;
  return sentence[0].toUpperCase() + sentence.slice(1);
}
