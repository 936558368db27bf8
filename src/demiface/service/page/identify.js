
// The Identify tab.
const BURST = 5;
const BETWEEN_FRAMES = 160;
// At a kiosk, the next visitor should neither read the last one's name nor take it for their own.
const KIOSK_SHOWS_FOR = 8000;
let fading;

function showVerdict(tone, headline, detail = "") {
  clearTimeout(fading);
  const verdict = byId("verdict");
  verdict.className = tone;
  verdict.replaceChildren(...(headline ? [headline, element("small", {}, detail)] : []));
  if (session.kiosk && headline) fading = setTimeout(showVerdict, KIOSK_SHOWS_FOR, "", "");
}

function verdictOn(lines) {
  const faces = lines.flatMap((line) => line.faces);
  if (lines.length > 1 || faces.length > 1) {
    const names = faces.filter((face) => face.outcome === "match").map((face) => face.person);
    return ["", `${names.length} of ${counted(faces.length, "face")} named`, inWords(new Set(names))];
  }
  if (lines[0].error) return ["doubt", "! No decision", lines[0].error.message];
  const [{ outcome, person, reason }] = faces;
  if (outcome === "match") return ["yes", `✓ ${person}`];
  return [...(outcome === "no_match" ? ["", "✕ Not recognised"] : ["doubt", "? Cannot tell"]), reason?.message];
}

/** `gather` gives the attempts, each a list of frames. */
async function identify(gather) {
  byId("explanations").replaceChildren();
  showVerdict("", "Looking…");
  const lines = [];
  try {
    for (const photos of await gather()) {
      const line = await call("POST", session.kiosk ? "identify" : "identify?explain=true", { photos });
      // The service has escaped all text in it, and the page's policy would run no script from it.
      byId("explanations").insertAdjacentHTML("beforeend", line.explanation ?? "");
      lines.push(line);
    }
  } finally {
    showVerdict(...(lines.length ? verdictOn(lines) : ["", ""]));
  }
  byId("verdict").scrollIntoView({ block: "nearest" });
}

async function burst() {
  await cameraOn();
  const frames = [await frame()];
  while (frames.length < BURST) {
    await pause(BETWEEN_FRAMES);
    frames.push(await frame());
  }
  return [frames];
}

// Both ways in share the button's turn, or a slow answer could land beside a later visitor's face.
byId("burst").addEventListener("click", ({ target }) => act(target, () => identify(burst)));
onPhotos(byId("identify-files"), async (files) => {
  while (byId("burst").ariaDisabled === "true") await pause(100);
  await act(byId("burst"), () => identify(() => files.map((file) => [file])));
});
