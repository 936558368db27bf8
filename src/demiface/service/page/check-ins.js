// The Check-ins tab: who is in, a day's attendance, and the sightings that wait. Each entry can be corrected.
import { call, request } from "./calls.js";
import { act, announce, button, byId, element, inputById, setText, showRows } from "./elements.js";
import { badgeFor } from "./faces.js";
import { suggestDoors } from "./kiosk-links.js";
import { session } from "./session.js";
import { daysAfter, isInOtherZone, localDay, today, whenOf } from "./times.js";
import { pause } from "./timing.js";
import { counted, dayOf, fullNameOf, nameOf } from "./words.js";

const CHECK_INS_EVERY = 3000;
const LISTS = ["present", "sightings", "attendance"];
let [isWatching, latestLoad] = [false, 0];
/** Null means today, so the list moves on at midnight. */
let chosenDay = null;

const shownDay = () => chosenDay ?? today();
const placeOf = ({ door, how }) => door ?? (how === "reception" ? "Reception" : "");
const checkedOf = ({ direction }) => (direction === "out" ? "checked out" : "checked in");

export function forgetCheckIns() {
  for (const id of LISTS) showRows(byId(id), []);
}

export async function watchCheckIns() {
  if (isWatching) return;
  isWatching = true;
  while (session.tab === "check-ins") {
    if (!document.hidden) await loadCheckIns();
    await pause(CHECK_INS_EVERY);
  }
  isWatching = false;
}

export async function loadCheckIns() {
  const [turn, day] = [++latestLoad, shownDay()];
  const get = (path, query) => call("GET", path, { query, tries: 1, seconds: 20 });
  let note = session.log ? "" : "The kiosks' check-ins are not recorded. Whoever looks after this service can turn that on.";
  try {
    // The log is read for the next day too, because a night shift ends on that day.
    const [present, rows, entries] = await Promise.all([
      get("attendance/now"), get("attendance", { since: day, until: day }), get("log", { since: day, until: daysAfter(day, 1) }),
    ]);
    if (turn !== latestLoad) return;
    showPresent(present);
    showDay(day, rows, entries.filter(({ how }) => how !== "seen"));
    showSightings(entries.filter(({ how, time }) => how === "seen" && localDay(time) === day));
    suggestDoors([...present, ...entries]);
  } catch (error) {
    note = `These lists may be out of date. ${error.message}`;
  }
  setText(byId("check-ins-note"), note);
  byId("check-ins-note").hidden = !note;
  byId("zone-note").hidden = !isInOtherZone();
  setText(byId("zone-note"), `Times are in the service's time zone, not this device's. There it is now ${whenOf(Date.now())}.`);
}

/** Makes a change to the log, and shows the log anew even if it fails, because a colleague may have made it first. */
const correcting = (change) => change().finally(loadCheckIns);

/** Checks a person in or out. `entry` is the body of POST /log. */
export function record(entry) {
  return correcting(async () => {
    const { body: made, status } = await request("POST", "log", { json: entry });
    const words = `${checkedOf(made)} at ${whenOf(made.time)}.`;
    // Status 200 means that the person already had this entry, so there is nothing to undo.
    if (status === 200) announce(`${fullNameOf(made)} had already ${words}`);
    else announce(`✓ ${fullNameOf(made)} ${words}`, () => withdraw(made));
  });
}

function withdraw({ id }) {
  return correcting(async () => {
    const entry = await call("DELETE", `log/${id}`);
    const { person_id: personId, time, door, direction, how } = entry;
    // A sighting gets no Undo, because recording it again would make it a check-in.
    const putBack = how !== "seen" && (() => record({ person_id: personId, time, door, direction }));
    announce(`Withdrawn: ${fullNameOf(entry)} at ${whenOf(time)}.`, putBack);
  });
}

function confirmSighting({ id }) {
  return correcting(async () => {
    const made = await call("POST", `log/${id}/confirm`);
    announce(`✓ ${fullNameOf(made)} ${checkedOf(made)} at ${whenOf(made.time)}.`, () => withdraw(made));
  });
}

function badgeWith(line, ...facts) {
  const badge = badgeFor(line);
  badge.lastElementChild.append(element("small", {}, facts.filter(Boolean).join(" · ")));
  return badge;
}

function showPresent(entries) {
  setText(byId("present-count"), entries.length ? `${counted(entries.length, "person is", "people are")} in` : "Nobody is in");
  // By name, so that a row does not move each time someone passes a kiosk.
  const sorted = entries.sort((one, other) => nameOf(one).localeCompare(nameOf(other), undefined, { numeric: true }));
  showRows(byId("present"), sorted, (entry) => element("li", {}, badgeWith(entry, whenOf(entry.time), placeOf(entry)),
    button("Check out", () => record({ person_id: entry.person_id, direction: "out" }), { ariaLabel: `Check ${fullNameOf(entry)} out` })));
}

function showSightings(entries) {
  byId("sightings-card").hidden = !entries.length;
  setText(byId("sightings-count"), `${counted(entries.length, "sighting")} to confirm`);
  showRows(byId("sightings"), entries, (entry) => element("li", {}, badgeWith(entry, whenOf(entry.time), entry.direction, entry.door),
    element("div", { className: "buttons" },
      button("Confirm", () => confirmSighting(entry), { ariaLabel: `Confirm ${fullNameOf(entry)}` }),
      button("Dismiss", () => withdraw(entry), { className: "quiet", ariaLabel: `Dismiss ${fullNameOf(entry)}` }))));
}

function showDay(day, rows, checkIns) {
  const isToday = day === today();
  setText(byId("day-count"), `${rows.length ? counted(rows.length, "person", "people") : "Nobody"} came ${isToday ? "today" : `on ${dayOf(day)}`}`);
  if (document.activeElement !== byId("day")) inputById("day").value = day;
  byId("today").hidden = isToday;
  byId("day-after").hidden = day >= today();
  const byPerson = new Map(rows.map(({ person_id: id }) => [id, []]));
  for (const entry of checkIns) byPerson.get(entry.person_id)?.push(entry);
  const entriesOf = ({ person_id: id, first, last }) => (
    byPerson.get(id).filter(({ time }) => Date.parse(first) <= Date.parse(time) && Date.parse(time) <= Date.parse(last)));
  showRows(byId("attendance"), rows.map((row) => [row, entriesOf(row)]).reverse(), ([row, entries]) => (
    element("li", {}, badgeFor(row), element("ul", { className: "entries" }, ...entries.map((entry) => entryLine(entry, day))))));
}

function entryLine(entry, day) {
  const when = whenOf(entry.time, day);
  return element("li", {},
    element("span", {}, element("b", {}, element("time", { dateTime: entry.time }, when), entry.direction && ` ${entry.direction}`), " ",
      element("small", { dir: "auto" }, placeOf(entry))),
    button("Withdraw", () => withdraw(entry), { className: "quiet", ariaLabel: `Withdraw ${fullNameOf(entry)} at ${when}` }));
}

function chooseDay(day) {
  chosenDay = day === today() ? null : day;
  loadCheckIns();
}

async function download(path, query) {
  const { body, headers } = await request("GET", path, { query: { ...query, csv: true } });
  const link = element("a", { href: URL.createObjectURL(body), download: headers.get("Content-Disposition").match(/"(.*)"/)[1] });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

byId("day").addEventListener("change", () => inputById("day").checkValidity() && chooseDay(inputById("day").value || today()));
byId("day-before").addEventListener("click", () => chooseDay(daysAfter(shownDay(), -1)));
byId("day-after").addEventListener("click", () => chooseDay(daysAfter(shownDay(), 1)));
byId("today").addEventListener("click", () => chooseDay(today()));
byId("download-day").addEventListener("click", ({ target }) => act(target, () => download("attendance", { since: shownDay(), until: shownDay() })));
byId("download-present").addEventListener("click", ({ target }) => act(target, () => download("attendance/now")));
