// The kiosk's screen: an outline on each face, and beside the video a card for each, so that no text covers a face.
import { byId, element, placeOn, setText } from "./elements.js";
import { adviceFor } from "./kiosk-advice.js";
import { session } from "./session.js";
import { nameOf } from "./words.js";

// All in milliseconds. An outline is shown for this long after its frame was taken, so that it stays on its face.
const FRESH_FOR = 1000;
// A greeting is shown for at least this long. It also survives poor frames for this long.
const GREETING_STAYS = 2000;
// A name is shown for at most this long, even if the camera repeats one frame for ever.
const NAME_STAYS = 10_000;
const BY_RECEPTION = "By reception";
const MOST_CARDS = 3;
// A face narrower than this share of the nearest face belongs to someone who waits behind.
const AT_THE_FRONT = 0.7;

/** For each visit's number: its `card`, its latest `face`, and its `greeting` once it is checked in. */
const visits = new Map();
// When the latest frame was taken and when it was answered, by `performance.now()`, and its width and height.
let [taken, answered, size] = [0, 0, [1, 1]];
let trouble = "";
// The window's size and the text for which the panel was last fitted.
let fitted = "";

const widthOf = ({ box }) => box[2] - box[0];
const checkedInOrOut = () => (session.direction === "out" ? "Checked out" : "Checked in");

export function makeScreen(video) {
  document.body.replaceChildren(element("div", { id: "kiosk" },
    element("div", { id: "stage" }, video, element("div", { id: "outlines" })),
    element("div", { id: "panel" },
      element("div", { id: "greetings", ariaLive: "polite" }),
      element("p", { id: "prompt", role: "status" }))));
  setInterval(draw, 100);
}

/** Shows the service's answer to a frame. `takenAt` is a time of `performance.now()`. */
export function showAnswer({ faces, decided, vouched }, frame, takenAt) {
  [taken, answered, size, trouble] = [takenAt, performance.now(), frame.size, ""];
  byId("outlines").style.setProperty("--shape", `${size[0] / size[1]}`);
  for (const visit of visits.values()) visit.face = null;
  for (const face of faces) {
    const visit = Object.assign(visitOf(face.visit), { face, seen: answered });
    if (vouched.includes(face.visit)) greet(visit, checkedInOrOut(), BY_RECEPTION, portraitOf(face, frame));
    else if (face.outcome === "match") greetByName(visit, face, portraitOf(face, frame));
    // Reception has taken its check-in back.
    else if (visit.greeting?.detail === BY_RECEPTION) visit.greeting = null;
  }
  // Someone may be named as they walk off.
  for (const line of decided) if (line.outcome === "match") greetByName(visitOf(line.visit), line, () => null);
  draw();
}

/** Takes every face and name off the screen. */
export function showTrouble(text) {
  for (const visit of visits.values()) visit.card.remove();
  visits.clear();
  trouble = text;
  draw();
}

function visitOf(number) {
  if (!visits.has(number)) {
    const words = element("p", {}, element("b", { dir: "auto" }), element("small", {}));
    const card = element("div", {}, element("figure", {}), words);
    visits.set(number, { since: taken, seen: answered, card });
  }
  return visits.get(number);
}

function greetByName(visit, face, portrait) {
  const farewell = session.direction === "out" ? "Goodbye" : "Welcome";
  greet(visit, nameOf(face), session.log ? checkedInOrOut() : farewell, portrait);
}

function greet(visit, name, detail, portrait) {
  if (visit.greeting?.name !== name) visit.greeting = { name, detail, since: answered, portrait: portrait() };
  visit.greeting.confirmed = answered;
}

/** Gives a function that cuts this face out. The name is shown with that picture, so that nobody takes it for their own. */
function portraitOf({ box: [left, top, right, bottom] }, { canvas }) {
  return () => {
    const [portrait, side] = [element("canvas", { width: 200, height: 200 }), 1.3 * (bottom - top)];
    portrait.getContext("2d").drawImage(canvas, (left + right - side) / 2, (top + bottom - side) / 2, side, side, 0, 0, 200, 200);
    return portrait;
  };
}

function messageFor({ face, greeting, since }, now, nearest) {
  // On a slow connection the last answer stays valid until the next one is expected.
  const isInView = face && now - answered < Math.max(FRESH_FOR, 1.5 * (answered - taken));
  const isConfirmed = greeting && isInView && answered - greeting.confirmed < GREETING_STAYS;
  if (isConfirmed && now - greeting.since > NAME_STAYS) {
    return { tone: "yes", headline: `✓ ${session.log ? checkedInOrOut() : greeting.detail}`, detail: "Next, please" };
  }
  if (isConfirmed || (greeting && now - greeting.since < GREETING_STAYS)) {
    return { tone: "yes", headline: `✓ ${greeting.name}`, detail: greeting.detail, portrait: greeting.portrait };
  }
  return isInView && widthOf(face) >= AT_THE_FRONT * nearest ? adviceFor(face, now - since) : null;
}

function draw() {
  const now = performance.now();
  const width = ({ face }) => (face ? widthOf(face) : 0);
  const nearestFirst = [...visits.values()].sort((one, other) => width(other) - width(one));
  const [cards, outlines] = [[], []];
  for (const visit of nearestFirst) {
    const message = messageFor(visit, now, width(nearestFirst[0]));
    if (message && cards.length < MOST_CARDS) cards.push(filled(visit.card, message));
    else visit.card.remove();
    // The card may outlast its face, but an outline gets the greeting's colour only on a face that this frame has confirmed.
    const isDoubtful = message?.tone === "yes" && visit.greeting.confirmed < answered;
    if (visit.face && now - taken < FRESH_FOR) outlines.push(outlineOf(visit.face, isDoubtful ? "" : message?.tone));
  }
  for (const card of cards) if (!card.isConnected) byId("greetings").append(card);
  for (const [number, { seen, card }] of visits) if (!card.isConnected && now - seen > NAME_STAYS) visits.delete(number);
  byId("outlines").replaceChildren(...outlines);
  showPrompt(cards.length > 0, now);
  fitPanel();
}

function filled(card, { tone, headline, detail = "", picture = "", portrait = null }) {
  const [figure, words] = card.children;
  card.className = tone;
  figure.className = picture;
  if (figure.firstChild !== portrait) figure.replaceChildren(...(portrait ? [portrait] : []));
  // A no-break space, so that the tick never stands on a line of its own.
  setText(words.firstChild, headline.replace("✓ ", "✓\u00a0"));
  setText(words.lastChild, detail);
  return card;
}

function outlineOf({ box: [left, top, right, bottom] }, tone = "") {
  const outline = element("div", { className: tone });
  // The video is mirrored.
  placeOn(outline, [size[0] - right, top, size[0] - left, bottom], size);
  return outline;
}

function showPrompt(hasCards, now) {
  const purpose = session.log ? ` to check ${session.direction === "out" ? "out" : "in"}` : "";
  const isSlow = answered - taken > FRESH_FOR || now - answered > 2 * FRESH_FOR;
  const usual = `Look at the camera${isSlow ? ". The connection is slow" : purpose}`;
  Object.assign(byId("prompt"), { className: trouble ? "doubt" : "", hidden: hasCards });
  setText(byId("prompt"), trouble || usual);
}

/** Shrinks the words until they fit, so that a long name is never broken or cut off. */
function fitPanel() {
  const panel = byId("panel");
  const state = `${innerWidth} ${innerHeight} ${byId("prompt").hidden} ${panel.textContent}`;
  if (state === fitted) return;
  fitted = state;
  const isTooWide = (part) => part.scrollWidth > part.clientWidth + 1;
  const overflows = (part) => isTooWide(part) || part.scrollHeight > part.clientHeight + 1;
  panel.style.setProperty("--scale", "1");
  // Each card is fitted by itself first, so that one long name does not shrink the others.
  for (const card of byId("greetings").children) shrink(card, "--card-scale", () => isTooWide(card));
  shrink(panel, "--scale", () => [panel, ...panel.querySelectorAll("div")].some(overflows));
}

function shrink(part, property, isTooLarge) {
  for (let scale = 1; scale > 0.15; scale *= 0.9) {
    part.style.setProperty(property, `${scale}`);
    if (!isTooLarge()) break;
  }
}
