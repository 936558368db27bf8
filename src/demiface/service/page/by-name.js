// Checking someone in by name, and listing someone who declines to give a photo.
import { call, peopleLike } from "./calls.js";
import { record } from "./check-ins.js";
import { ask } from "./dialogs.js";
import { act, announce, button, byId, caution, element, inputById, onTyping } from "./elements.js";
import { badgeOf } from "./faces.js";
import { PersonFields } from "./person-fields.js";
import { localMinute } from "./times.js";
import { dayOf, fullNameOf, nameOf } from "./words.js";

const [who, when] = [inputById("who"), inputById("when")];
const otherTime = /** @type {HTMLDetailsElement} */ (byId("other-time"));

function timeAsked() {
  if (!otherTime.open) return null;
  if (!when.value) throw new Error("Fill in the day and the time, or close “At an earlier time”.");
  if (when.value > localMinute(Date.now())) throw new Error("That time has not come yet. Check the day and the time.");
  // It has no offset, so the service reads it in its own time zone.
  return when.value;
}

async function recordByName(person, direction) {
  await record({ person_id: person.id, direction, time: timeAsked() });
  // The next person must not get this one's time.
  [who.value, when.value, otherTime.open] = ["", "", false];
  showFound([]);
  who.focus({ preventScroll: true });
}

function showFound(people) {
  byId("who-found").inert = false;
  byId("who-note").textContent = people.length || !who.value.trim() ? "" : "Nobody has such a name.";
  byId("who-found").replaceChildren(...people.map((person) => {
    const badge = badgeOf(person);
    if (person.expired) badge.lastElementChild.append(caution(`Expired after ${dayOf(person.expires)}`));
    return element("li", {}, badge, element("div", { className: "buttons" },
      button("Check in", () => recordByName(person, "in"), { className: "main", ariaLabel: `Check in ${fullNameOf(person)}` }),
      button("Out", () => recordByName(person, "out"), { ariaLabel: `Check out ${fullNameOf(person)}` })));
  }));
}

export function forgetFound() {
  who.value = "";
  showFound([]);
}

async function listPerson() {
  const fields = new PersonFields({ person: who.value.trim() });
  const explained = element("p", {}, "No camera will name them. You check them in here, by name.");
  const asking = ask("List someone without a photo", [explained, fields.names, fields.dates], ["List them", "main", () => (
    call("POST", "people/without-photo", { json: fields.read() }))]);
  fields.name.focus();
  const person = await asking;
  if (!person) return;
  who.value = nameOf(person);
  showFound([person]);
  announce(`✓ ${fullNameOf(person)} is listed, and not checked in yet.`);
  byId("who-found").querySelector("button").focus();
}

onTyping([who], (typed) => peopleLike(typed, 6), showFound);
// The people who are listed no longer fit the text, so they cannot be pressed until the new list arrives.
who.addEventListener("input", () => (byId("who-found").inert = true));
// Enter only moves the focus to the button, because the first match may be a namesake.
who.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  byId("who-found").querySelector("button")?.focus();
});
byId("list-person").addEventListener("click", ({ target }) => act(target, listPerson));
