// The kiosk: it sends the camera's frames as they come, and writes each answer on its own face's box.
import { call, Trouble } from "./calls.js";
import { cameraOn, frame, video } from "./camera.js";
import { byId, element, placeOn, setText } from "./elements.js";
import { session } from "./session.js";
import { pause } from "./timing.js";
import { nameOf } from "./words.js";

const FRAME_EVERY = 125;
// A box is shown for this long after its frame was taken, so a late answer never lands on the next visitor.
const FRESH_FOR = 1000;
const RETRY_AFTER = 1000;
const HINTS = {
  too_small: "Come closer",
  poor_photo: "Face the camera, and hold still",
  too_covered: "Uncover your eyes or mouth",
  little_in_common: "Uncover your face",
};
const greetings = new Map();
let goingStale;

function greetingFor(face) {
  if (face.outcome === "match") return ["yes", `✓ ${nameOf(face)}`, session.log ? "Checked in" : "Welcome"];
  const hint = HINTS[face.reason?.code];
  if (hint) return ["doubt", hint, ""];
  if (face.outcome) return ["no", face.outcome === "no_match" ? "Not recognised" : "Cannot tell", "Please see reception"];
  return ["", "One moment…", ""];
}

function greet(faces, size = []) {
  const stage = byId("stage").getBoundingClientRect();
  for (const [visit, box] of greetings) {
    if (faces.some((face) => face.visit === visit)) continue;
    box.remove();
    greetings.delete(visit);
  }
  for (const face of faces) {
    if (!greetings.has(face.visit)) {
      const tag = element("p", {}, element("b", { dir: "auto" }), element("small", {}));
      greetings.set(face.visit, byId("greetings").appendChild(element("div", {}, tag)));
    }
    const box = greetings.get(face.visit);
    const [tag, [tone, headline, detail], [left, top, right, bottom]] = [box.firstChild, greetingFor(face), face.box];
    box.className = tone;
    setText(tag.firstChild, headline);
    setText(tag.lastChild, detail);
    // The video is mirrored.
    placeOn(box, [size[0] - right, top, size[0] - left, bottom], size);
    Object.assign(tag.style, { maxWidth: `${tagRoom(face, faces, size[0]) * stage.width}px`, translate: "" });
    const shown = tag.getBoundingClientRect();
    const sideways = Math.max(0, stage.left - shown.left) + Math.min(0, stage.right - shown.right);
    tag.style.translate = `${sideways}px ${Math.min(0, stage.bottom - shown.bottom)}px`;
  }
}

/** The share of the width that a name may take without reaching under the next face. */
function tagRoom(face, faces, width) {
  const middle = ({ box }) => (box[0] + box[2]) / 2 / width;
  const gaps = faces.filter((other) => other !== face).map((other) => Math.abs(middle(other) - middle(face)));
  return Math.max(0.2, Math.min(1, ...gaps) - 0.02);
}

function showPrompt(text, troubled = false) {
  byId("prompt").className = troubled ? "doubt" : "";
  setText(byId("prompt"), text);
}

async function lookOnce(camera) {
  await cameraOn();
  const [taken, stage] = [performance.now(), byId("stage")];
  // Only what is on the screen, so that nobody is named who cannot see it.
  const { file, size } = await frame({ shape: stage.clientWidth / stage.clientHeight, longest: 960, quality: 0.85 });
  const { faces } = await call("POST", "visits", { photos: [file], query: { camera }, tries: 1, seconds: 5 });
  const age = performance.now() - taken;
  clearTimeout(goingStale);
  greet(age < FRESH_FOR ? faces : [], size);
  goingStale = setTimeout(greet, FRESH_FOR - age, []);
  showPrompt(age < FRESH_FOR ? "Look at the camera to check in" : "The connection is slow. One moment…");
  return FRAME_EVERY - age;
}

function kioskTrouble(error) {
  if (!(error instanceof Trouble)) return "The camera is not available. Please see reception.";
  return error.status === 401 ? "This kiosk needs a new link. Please see reception." : "Reconnecting. Please see reception meanwhile.";
}

export async function runKiosk() {
  document.body.replaceChildren(element("div", { id: "kiosk" },
    element("div", { id: "stage" }, video, element("div", { id: "greetings", ariaLive: "polite" })),
    element("p", { id: "prompt", role: "status" })));
  showPrompt("Starting the camera…");
  const stayAwake = () => navigator.wakeLock?.request().catch(() => {});
  stayAwake();
  document.addEventListener("visibilitychange", stayAwake);
  // Browsers give up their own bars only after a touch or a key.
  for (const kind of ["click", "keydown"]) {
    addEventListener(kind, () => document.documentElement.requestFullscreen?.().catch(() => {}));
  }
  const camera = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (let interrupted = false; ;) {
    try {
      // The service may have come back with other settings.
      if (interrupted) Object.assign(session, await call("GET", "session", { tries: 1, seconds: 5 }));
      interrupted = false;
      await pause(document.hidden ? RETRY_AFTER : await lookOnce(camera));
    } catch (error) {
      interrupted = true;
      greet([]);
      showPrompt(kioskTrouble(error), true);
      await pause(RETRY_AFTER);
    }
  }
}
