
// The camera, and live advice on what it sees.
const video = byId("video");
const ADVICE_EVERY = 600;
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
    throw new Error("Browsers offer the camera only on a secure (https) address. Choose photos instead.");
  }
  const wanted = { facingMode: "user", width: { ideal: 1280 }, height: { ideal: 720 } };
  const stream = await navigator.mediaDevices.getUserMedia({ video: wanted }).catch((error) => {
    const cause = error.name === "NotAllowedError" ? "This page may not use the camera. Allow it" : "No camera is free. Connect one";
    throw new Error(`${cause}, or choose photos instead.`);
  });
  // The camera may have been turned off, or off and on, while the browser was asking.
  if (!starting || video.srcObject) return stream.getTracks().forEach((track) => track.stop());
  video.srcObject = stream;
  stream.getVideoTracks()[0].addEventListener("ended", cameraOff);
  showCamera(true);
  await video.play();
  // A camera's first frames are dark, until it has found its exposure.
  await pause(400);
  if (!session.kiosk) keepAdvising(stream);
}

function cameraOff() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = starting = null;
  showCamera(false);
}

function showCamera(on) {
  video.hidden = !on;
  if (session.kiosk) return;
  byId("camera-off").hidden = on;
  byId("camera-switch").textContent = on ? "Turn the camera off" : "Turn the camera on";
  byId("snap").textContent = on ? "Take a photo" : "Start the camera";
  showAdvice("", "", []);
}

/** What the camera sees now, as a `file` and its `size`. With a `shape`, width over height, the middle of it. */
async function frame({ shape = video.videoWidth / video.videoHeight, longest = Infinity, quality = 0.92 } = {}) {
  if (!video.srcObject || !video.videoWidth) throw new Error("The camera is off.");
  const width = Math.min(video.videoWidth, video.videoHeight * shape);
  const height = width / shape;
  const size = [width, height].map((side) => Math.round(side * Math.min(1, longest / Math.max(width, height))));
  const canvas = element("canvas", { width: size[0], height: size[1] });
  canvas.getContext("2d").drawImage(video, (video.videoWidth - width) / 2, (video.videoHeight - height) / 2, width, height, 0, 0, ...size);
  const blob = await new Promise((done) => canvas.toBlob(done, "image/jpeg", quality));
  // A name of its own, or the gallery would take each photo for a replacement of the last.
  return { file: new File([blob], `camera ${new Date().toISOString().replaceAll(":", ".")}.jpg`), size };
}

async function keepAdvising(stream) {
  while (video.srcObject === stream) {
    if (!document.hidden) {
      try {
        const { faces } = await call("POST", "check", { photos: [(await frame()).file], tries: 1, seconds: 20 });
        if (video.srcObject === stream) showAdvice(...adviceOn(faces), faces);
      } catch (error) {
        const empty = error.code === "no_face";
        if (empty) withdrawBurstVerdict();
        if (video.srcObject === stream) showAdvice("doubt", empty ? "No face in view: look at the camera." : error.message, []);
      }
    }
    await pause(ADVICE_EVERY);
  }
}

/** Whether a second face is large enough to be the one that is meant. The largest comes first. */
const isGroup = (faces) => faces.length > 1 && faces[1].box[2] - faces[1].box[0] >= (faces[0].box[2] - faces[0].box[0]) / 2;

function adviceOn(faces) {
  if (isGroup(faces)) return ["doubt", "Several faces in view: one person at a time."];
  const { occlusion: { parts, unseen, covered }, quality } = faces[0];
  if (unseen.some((part) => part !== "forehead")) return ["doubt", "The face is cut off: move to the middle."];
  if (!quality.usable) return ["doubt", qualityAdvice(quality.problems)];
  if (!covered) return ["yes", "✓ The whole face is in view."];
  const remedy = session.tab === "enrol" ? "add a photo" : "if you are not recognised, try";
  return ["doubt", coverAdvice(parts, "covered", remedy)];
}

function showAdvice(tone, text, faces) {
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

byId("camera-switch").addEventListener("click", ({ target }) => act(target, starting ? cameraOff : cameraOn));
