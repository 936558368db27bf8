
// The camera, and live advice on what it sees.
const video = byId("video");
const ADVICE_EVERY = 600;
// The recipes read a face at 112 pixels, of which the detector's box spans about 80.
const SMALLEST_FACE = 80;
let starting = null;

function cameraOn() {
  starting ??= openCamera().catch((error) => {
    cameraOff();
    throw error;
  });
  return starting;
}

async function openCamera() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers offer the camera only on localhost or over HTTPS. Choose photos instead.");
  }
  const wanted = { facingMode: "user", width: { ideal: 1280 }, height: { ideal: 720 } };
  const stream = await navigator.mediaDevices.getUserMedia({ video: wanted }).catch((error) => {
    const cause = error.name === "NotAllowedError" ? "This page may not use the camera. Allow it" : "No camera is free. Connect one";
    throw new Error(`${cause}, or choose photos instead.`);
  });
  video.srcObject = stream;
  stream.getVideoTracks()[0].addEventListener("ended", cameraOff);
  showCamera(true);
  await video.play();
  // A camera's first frames are dark, until it has found its exposure.
  await pause(400);
  if (byId("camera").checkVisibility()) keepAdvising(stream);
  else cameraOff();
}

function cameraOff() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = starting = null;
  showCamera(false);
  showAdvice("", "", []);
}

function showCamera(on) {
  video.hidden = !on;
  byId("camera-off").hidden = on;
  byId("camera-switch").textContent = on ? "Turn the camera off" : "Turn the camera on";
  byId("snap").textContent = on ? "Take a photo and enrol it" : "Enrol from the camera";
}

async function frame() {
  if (!video.srcObject) throw new Error("The camera is off.");
  const canvas = element("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  const blob = await new Promise((done) => canvas.toBlob(done, "image/jpeg", 0.92));
  return new File([blob], "camera.jpg");
}

async function keepAdvising(stream) {
  while (video.srcObject === stream) {
    if (!document.hidden) {
      try {
        const { faces } = await call("POST", "check", { photos: [await frame()], tries: 1 });
        if (video.srcObject === stream) showAdvice(...adviceOn(faces), faces);
      } catch (error) {
        if (video.srcObject === stream) showAdvice("doubt", error.message, []);
      }
    }
    await pause(ADVICE_EVERY);
  }
}

function adviceOn(faces) {
  if (!faces.length) return ["doubt", "No face in view: look at the camera."];
  const widths = faces.map(({ box }) => box[2] - box[0]);
  if (widths[1] >= widths[0] / 2) return ["doubt", "Several faces in view: one person at a time."];
  const { parts, unseen, covered } = faces[0].occlusion;
  if (unseen.some((part) => part !== "forehead")) return ["doubt", "The face is cut off: move to the middle."];
  if (widths[0] < SMALLEST_FACE) return ["doubt", "The face is small: come closer."];
  if (!covered) return ["yes", "✓ The whole face is in view."];
  const remedy = session.tab === "enrol" ? "add a photo" : "if you are not recognised, try";
  return ["doubt", coverAdvice(parts, "covered", remedy)];
}

function showAdvice(tone, text, faces) {
  const advice = byId("advice");
  // A screen reader speaks every change, also to the same words.
  if (advice.textContent !== text) Object.assign(advice, { className: tone, textContent: text });
  const marks = byId("marks");
  marks.setAttribute("viewBox", `0 0 ${video.videoWidth} ${video.videoHeight}`);
  marks.replaceChildren(...faces.map(({ box: [x, y, right, bottom] }) => {
    const mark = document.createElementNS(marks.namespaceURI, "rect");
    const attributes = { x, y, width: right - x, height: bottom - y, rx: 8, class: tone };
    for (const [name, value] of Object.entries(attributes)) mark.setAttribute(name, value);
    return mark;
  }));
}

byId("camera-switch").addEventListener("click", ({ target }) => act(target, starting ? cameraOff : cameraOn));
