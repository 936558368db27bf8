// The Identify tab. Each photo or burst is a search, with a row and, in the end, a `line` or its `trouble`.
import { call } from "./calls.js";
import { cameraOff, cameraOn, cameraStream, frame, video } from "./camera.js";
import { onPhotos, postInTurn } from "./drops.js";
import { act, button, byId, caution, element } from "./elements.js";
import { session } from "./session.js";
import { pause } from "./timing.js";
import { wordsFor } from "./troubles.js";
import { counted, fullNameOf, inWords, nameOf } from "./words.js";

const BURST = 5;
const VERDICT_SHOWN_FOR = 8000;
const BETWEEN_FRAMES = 160;
export let searches = [];
const isPending = ({ line, trouble }) => !line && !trouble;

function showVerdict(verdict = [""]) {
  const [tone, headline, detail = ""] = verdict;
  byId("verdict").className = tone;
  byId("verdict").replaceChildren(...(headline ? [element("span", { dir: "auto" }, headline), element("small", {}, detail)] : []));
}

export function clearResults() {
  searches = [];
  byId("explanations").replaceChildren();
  byId("results").hidden = true;
  withdrawVerdict();
}

/** Hides the verdict, which must not be shown beside live video of the next person. Its explanation below stays. */
export function withdrawVerdict() {
  byId("still").hidden = true;
  showVerdict();
}

/** Covers the camera's view with the frame that is about to be judged. */
function holdStill() {
  const still = /** @type {HTMLCanvasElement} */ (byId("still"));
  Object.assign(still, { width: video.videoWidth, height: video.videoHeight, hidden: false }).getContext("2d").drawImage(video, 0, 0);
}

function verdictOnOne({ line, trouble }) {
  if (trouble) return ["doubt", "! No decision", trouble.message];
  const [face] = line.faces;
  if (face.outcome === "match") return ["yes", `✓ ${nameOf(face)}`, face.label ? face.person : ""];
  const reason = face.reason ? wordsFor(face.reason) : "";
  return face.outcome === "no_match" ? ["", "✕ Not recognised", reason] : ["doubt", "? Cannot tell", reason];
}

function verdictOnAll() {
  const pending = searches.filter(isPending).length;
  if (pending) return ["working", "Looking…", searches.length > 1 ? `${searches.length - pending} of ${searches.length} done` : ""];
  const faces = searches.flatMap(({ line }) => line?.faces ?? []);
  if (searches.length === 1 && faces.length <= 1) return verdictOnOne(searches[0]);
  const named = faces.filter(({ outcome }) => outcome === "match");
  const unused = searches.filter(({ trouble }) => trouble).length;
  const poor = faces.filter(({ quality }) => !quality.usable).length;
  const names = [...new Set(named.map(fullNameOf))];
  const headline = [
    `${named.length} of ${counted(faces.length, "face")} named`,
    poor && `${poor} too poor to tell`,
    unused && `${unused} of ${counted(searches.length, "file")} not used`,
  ];
  const listed = names.length > 12 ? [...names.slice(0, 10), `${names.length - 10} others`] : names;
  return [unused || poor ? "doubt" : "", headline.filter(Boolean).join(", "), inWords(listed)];
}

/** `ask` gives the search's line. */
async function runSearch(search, ask) {
  const { row, path } = search;
  const plain = (...words) => row.replaceChildren(element("div", { className: "card row" }, ...words));
  search.trouble = null;
  plain(element("span", { className: "working" }, path));
  showVerdict(verdictOnAll());
  try {
    search.line = await ask();
    // The service has escaped all text in it, and the page's policy would run no script from it.
    row.innerHTML = search.line.explanation;
    row.querySelector(".whole figcaption").textContent = path;
  } catch (trouble) {
    search.trouble = trouble;
    const again = trouble.isTemporary && !search.live && button("Try again", () => runSearch(search, ask), { ariaLabel: `Try ${path} again` });
    plain(element("div", {}, element("b", {}, `! ${path} was not used`), caution(trouble.message)), again);
  }
  // No verdict is shown if the camera has been turned on meanwhile.
  if (searches.includes(search) && (!cameraStream() || !byId("still").hidden || search.trouble)) showVerdict(verdictOnAll());
}

/** Files that are dropped while others are under way are added to that list. Anything else clears the list first. */
function addSearches(added) {
  if (added[0].live || searches[0]?.live || !searches.some(isPending)) clearResults();
  for (const search of added) {
    searches.push(Object.assign(search, { row: element("li", {}) }));
    byId("explanations").append(search.row);
  }
  byId("results").hidden = session.tab !== "identify";
}

async function burst() {
  await cameraOn();
  const photos = [(await frame()).file];
  while (photos.length < BURST) {
    await pause(BETWEEN_FRAMES);
    photos.push((await frame()).file);
  }
  holdStill();
  return call("POST", "identify", { photos, query: { explain: true } });
}

byId("burst").addEventListener("click", ({ target }) => act(target, async () => {
  const search = { path: "The camera's photo", live: true };
  addSearches([search]);
  await runSearch(search, burst);
  setTimeout(() => searches.includes(search) && withdrawVerdict(), VERDICT_SHOWN_FOR);
  byId("verdict").scrollIntoView({ block: "nearest" });
}));

video.addEventListener("switch", () => {
  if (!session.kiosk && !searches.some((search) => search.live && isPending(search))) withdrawVerdict();
});

onPhotos("identify", (files) => {
  cameraOff();
  const added = files.map(({ path }) => ({ path }));
  addSearches(added);
  // A photo is no sign that its person has arrived, so it stays out of the log.
  const query = { explain: true, log: false };
  added.forEach((search, at) => runSearch(search, () => postInTurn(files[at], "identify", query, () => search.row.isConnected)));
  byId("verdict").scrollIntoView({ block: "nearest" });
});
