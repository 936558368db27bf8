// The Check-ins tab: who has come today, the latest first.
import { call } from "./calls.js";
import { act, byId, element, setText } from "./elements.js";
import { lazyFace, namesOf, photoPath } from "./faces.js";
import { session } from "./session.js";
import { pause } from "./timing.js";
import { counted } from "./words.js";

const CHECK_INS_EVERY = 3000;
const arrivals = new Map();
let watchingArrivals = false;
const clockOf = (time) => new Date(time).toLocaleTimeString(undefined, { timeStyle: "short" });

export function forgetArrivals() {
  arrivals.clear();
  byId("arrivals").replaceChildren();
}

export async function watchArrivals() {
  if (watchingArrivals) return;
  watchingArrivals = true;
  while (session.tab === "check-ins") {
    try {
      const since = new Date(new Date().setHours(0, 0, 0, 0)).toISOString();
      if (!document.hidden) showArrivals(await call("GET", "log", { query: { since }, tries: 1, seconds: 20 }));
    } catch (error) {
      byId("check-ins-note").replaceChildren(element("span", { className: "caution" }, `This list may be out of date. ${error.message}`));
    }
    await pause(CHECK_INS_EVERY);
  }
  watchingArrivals = false;
}

function showArrivals(checkIns) {
  const byPerson = new Map();
  for (const checkIn of checkIns) {
    const earlier = byPerson.get(checkIn.person_id) ?? [];
    byPerson.delete(checkIn.person_id);
    byPerson.set(checkIn.person_id, [...earlier, checkIn]);
  }
  for (const id of arrivals.keys()) if (!byPerson.has(id)) arrivals.delete(id);
  const rows = [...byPerson].reverse().map(([id, visits]) => arrivalRow(id, visits));
  const list = byId("arrivals");
  if (rows.length !== list.children.length || rows.some((row, at) => row !== list.children[at])) list.replaceChildren(...rows);
  setText(byId("check-ins-count"), `${counted(rows.length, "person", "people")} checked in today`);
  const off = "This service does not record check-ins. Whoever looks after it can turn that on.";
  setText(byId("check-ins-note"), !session.log ? off : rows.length ? "" : "Each person appears here as they are recognised.");
}

function arrivalRow(id, visits) {
  const [first, last] = [visits[0], visits.at(-1)];
  const shown = JSON.stringify([first, last, visits.length]);
  const old = arrivals.get(id);
  if (old?.shown === shown) return old.row;
  const face = old?.face ?? lazyFace(async () => photoPath(await call("GET", `people/${id}`)));
  const row = element("li", { className: "row" },
    element("span", { className: "who" }, face, namesOf(last)),
    element("span", { className: "names times" },
      element("b", {}, element("time", { dateTime: last.time }, clockOf(last.time))),
      visits.length > 1 && element("small", {}, `${visits.length} times since ${clockOf(first.time)}`)));
  arrivals.set(id, { shown, face, row });
  return row;
}

byId("copy-kiosk").addEventListener("click", ({ target }) => act(target, async () => {
  const { href } = /** @type {HTMLAnchorElement} */ (byId("kiosk-link"));
  const copied = await navigator.clipboard?.writeText(href).then(() => true, () => false);
  byId("copied").textContent = copied ? "✓ Copied. Open it on the kiosk's own device." : `Copy this: ${href}`;
}));
