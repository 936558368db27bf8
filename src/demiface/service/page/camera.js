// The camera. The caller puts `video` on the page. That element gets the event "switch" when it goes on or off.
import { element } from "./elements.js";
import { pause } from "./timing.js";

export const video = element("video", { id: "video", muted: true, playsInline: true, hidden: true });
const FROZEN_AFTER = 2500;
let starting = null;

export const cameraStream = () => /** @type {MediaStream | null} */ (video.srcObject);
export const toggleCamera = () => (starting ? cameraOff() : cameraOn());

export function cameraOn() {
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
}

export function cameraOff() {
  cameraStream()?.getTracks().forEach((track) => track.stop());
  video.srcObject = starting = null;
  showCamera(false);
}

function showCamera(on) {
  video.hidden = !on;
  video.dispatchEvent(new Event("switch"));
}

/** Waits for a new picture. A camera that gives none is turned off, so that `cameraOn` opens it afresh. */
export async function nextPicture() {
  // Safari pauses the video while the page is in the background.
  if (video.paused) video.play().catch(() => {});
  const came = new Promise((done) => (video.requestVideoFrameCallback ? video.requestVideoFrameCallback(done) : done(true)));
  if (await Promise.race([came, pause(FROZEN_AFTER)])) return;
  if (!document.hidden) cameraOff();
  throw new Error("The camera gives no picture.");
}

/** What the camera sees now, as a `file` and a `canvas` of this `size`. */
export async function frame({ longest = Infinity, quality = 0.92 } = {}) {
  if (!video.srcObject || !video.videoWidth) throw new Error("The camera is off.");
  const [width, height] = [video.videoWidth, video.videoHeight];
  const size = [width, height].map((side) => Math.round(side * Math.min(1, longest / Math.max(width, height))));
  const canvas = element("canvas", { width: size[0], height: size[1] });
  canvas.getContext("2d").drawImage(video, 0, 0, size[0], size[1]);
  const blob = await new Promise((done) => canvas.toBlob(done, "image/jpeg", quality));
  // Each file has its own name, or the gallery would treat each photo as a replacement of the last.
  return { file: new File([blob], `camera ${new Date().toISOString().replaceAll(":", ".")}.jpg`), size, canvas };
}
