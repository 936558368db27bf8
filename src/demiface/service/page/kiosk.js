// The kiosk: it sends the camera's frames as they come, and recovers by itself from any failure.
import { call, Trouble } from "./calls.js";
import { cameraOn, frame, nextPicture, video } from "./camera.js";
import { makeScreen, showAnswer, showTrouble } from "./kiosk-screen.js";
import { session } from "./session.js";
import { pause } from "./timing.js";

const FRAME_EVERY = 125;
const RETRY_AFTER = 1000;

/** Sends one frame and shows its answer. Gives the milliseconds until the next frame is due. */
async function sendFrame(camera) {
  await cameraOn();
  await nextPicture();
  const taken = performance.now();
  const picture = await frame({ longest: 960, quality: 0.85 });
  const query = { camera, door: session.door, direction: session.direction };
  showAnswer(await call("POST", "visits", { photos: [picture.file], query, tries: 1, seconds: 10 }), picture, taken);
  return FRAME_EVERY - (performance.now() - taken);
}

function troubleText(error) {
  if (!(error instanceof Trouble)) return "The camera has stopped. Please see reception.";
  if (["bad_option", "bad_door"].includes(error.code)) return "This kiosk's link has a wrong door or direction. Please see reception.";
  return error.status === 401 ? "This kiosk needs a new link. Please see reception." : "Reconnecting. Please see reception meanwhile.";
}

function stayAwakeAndFullScreen() {
  let lock = null;
  const stayAwake = async () => {
    if (!lock || lock.released) lock = await navigator.wakeLock?.request().catch(() => null);
  };
  stayAwake();
  document.addEventListener("visibilitychange", stayAwake);
  // Browsers allow full screen only after a touch or a key press. Safari grants a wake lock only then, too.
  for (const kind of ["click", "keydown"]) {
    addEventListener(kind, () => {
      stayAwake();
      document.documentElement.requestFullscreen?.().catch(() => {});
    });
  }
}

export async function runKiosk() {
  makeScreen(video);
  showTrouble("Starting the camera…");
  stayAwakeAndFullScreen();
  const camera = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (let interrupted = false; ;) {
    try {
      // The service may have come back with other settings.
      if (interrupted) Object.assign(session, await call("GET", "session", { tries: 1, seconds: 5 }));
      interrupted = false;
      await pause(document.hidden ? RETRY_AFTER : await sendFrame(camera));
    } catch (error) {
      interrupted = true;
      showTrouble(troubleText(error));
      await pause(RETRY_AFTER);
    }
  }
}
