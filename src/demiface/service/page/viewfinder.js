// The desk's view of the camera, with live advice on what it sees.
import { call } from "./calls.js";
import { cameraOn, cameraStream, frame, toggleCamera, video } from "./camera.js";
import { act, byId, setText } from "./elements.js";
import { session } from "./session.js";
import { pause } from "./timing.js";
import { coverAdvice, qualityAdvice } from "./words.js";

const ADVICE_EVERY = 600;

async function keepAdvising(stream) {
  await cameraOn().catch(() => {});
  while (video.srcObject === stream) {
    if (!document.hidden && byId("still").hidden) {
      try {
        const { faces } = await call("POST", "check", { photos: [(await frame()).file], tries: 1, seconds: 20 });
        if (video.srcObject === stream) showAdvice(adviceOn(faces), faces);
      } catch (error) {
        const empty = error.code === "no_face";
        if (video.srcObject === stream) showAdvice(["doubt", empty ? "No face in view: look at the camera." : error.message], []);
      }
    }
    await pause(ADVICE_EVERY);
  }
}

/** Whether a second face is large enough to be the one that is meant. The largest comes first. */
export const isGroup = (faces) => faces.length > 1 && faces[1].box[2] - faces[1].box[0] >= (faces[0].box[2] - faces[0].box[0]) / 2;

function adviceOn(faces) {
  if (isGroup(faces)) return ["doubt", "Several faces in view: one person at a time."];
  const { occlusion: { parts, unseen, covered }, quality } = faces[0];
  if (unseen.some((part) => part !== "forehead")) return ["doubt", "The face is cut off: move to the middle."];
  if (!quality.usable) return ["doubt", qualityAdvice(quality.problems)];
  if (!covered) return ["yes", "✓ The whole face is in view."];
  const remedy = session.tab === "enrol" ? "add a photo" : "if you are not recognised, try";
  return ["doubt", coverAdvice(parts, "covered", remedy)];
}

function showAdvice(advice, faces) {
  const [tone, text] = advice;
  byId("advice").className = tone;
  setText(byId("advice"), text);
  const marks = byId("marks");
  marks.setAttribute("viewBox", `0 0 ${video.videoWidth} ${video.videoHeight}`);
  marks.replaceChildren(...faces.map(({ box: [x, y, right, bottom] }) => {
    const mark = document.createElementNS(marks.namespaceURI, "rect");
    const attributes = { x, y, width: right - x, height: bottom - y, rx: 8, class: tone };
    for (const [name, value] of Object.entries(attributes)) mark.setAttribute(name, value);
    return mark;
  }));
}

byId("view").prepend(video);
byId("camera-switch").addEventListener("click", ({ target }) => act(target, toggleCamera));
video.addEventListener("switch", () => {
  if (session.kiosk) return;
  const stream = cameraStream();
  byId("camera-off").hidden = Boolean(stream);
  byId("camera-switch").textContent = stream ? "Turn the camera off" : "Turn the camera on";
  byId("snap").textContent = stream ? "Take a photo" : "Start the camera";
  showAdvice(["", ""], []);
  if (stream) keepAdvising(stream);
});
