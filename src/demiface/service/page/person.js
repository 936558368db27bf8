// One person, in a dialog: their photos, and correcting, merging and erasing them.
import { forgetFound } from "./by-name.js";
import { call, changePerson, peopleLike, personCalled } from "./calls.js";
import { forgetCheckIns } from "./check-ins.js";
import { ask, confirmed } from "./dialogs.js";
import { act, announce, button, byId, caution, element, onTyping } from "./elements.js";
import { forgetDrafts } from "./enrol.js";
import { badgeOf, faceOf } from "./faces.js";
import { clearResults } from "./identify.js";
import { refreshCard, roll } from "./people.js";
import { PersonFields } from "./person-fields.js";
import { counted, coverAdvice, dayOf, flawsIn, fullNameOf, nameOf } from "./words.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("person"));
let shownId = null;
/** @type {PersonFields | null} */
let fields = null;

export const hasUnsavedEdits = () => Boolean(fields?.isEdited);

/** Fetches the person anew, because the list may be out of date. Text that has been typed is kept. */
export async function openPerson(id, news = "") {
  const person = await call("GET", `people/${id}`).catch((error) => {
    if (error.code === "no_such_person") {
      refreshCard(id, null);
      dialog.close();
    }
    throw error;
  });
  const typed = fields;
  [shownId, fields] = [id, new PersonFields(person)];
  if (typed) fields.adopt(typed);
  refreshCard(id, person);
  byId("person-title").textContent = fullNameOf(person);
  byId("person-body").replaceChildren(...[
    element("p", { className: "news", role: "status" }, news),
    caution(person.expired && `Expired after ${dayOf(person.expires)}, so they are never named.`),
    element("ul", { className: "photos" }, ...person.photos.map((photo) => photoItem(person, photo))),
    person.photos.length
      ? caution(coverAdvice(person.never_seen, "never seen", "add a photo"))
      : element("p", {}, "They have no photo, so reception checks them in by name."),
    detailsForm(person),
    mergeFinder(person),
    element("div", { className: "part" }, button(`Erase ${nameOf(person)}`, () => erasePerson(person), { className: "danger" })),
  ].filter(Boolean));
  if (!dialog.open) dialog.showModal();
  byId("person-title").focus();
}

/** Clears the other parts of the page that may show this person, who has been changed or erased. */
function forgetShown(id) {
  clearResults();
  forgetDrafts(id);
  forgetCheckIns();
  forgetFound();
}

/** Makes a change. If the service finds the dialog out of date, the dialog is reloaded before the error is shown. */
async function changing(person, action) {
  try {
    await action();
  } catch (error) {
    if (["last_photo", "no_such_photo", "no_such_person", "other_person"].includes(error.code)) await openPerson(person.id);
    throw error;
  }
}

function photoItem(person, photo) {
  const erase = () => changing(person, async () => {
    if (!(await confirmed(`Erase this photo of ${nameOf(person)}?`, "They keep their other photos.", "Erase", faceOf(person, photo)))) return;
    await changePerson("DELETE", person, { query: { photo: photo.id, keep_person: true } });
    forgetShown(person.id);
    await openPerson(person.id, "✓ The photo is erased.");
  });
  return element("li", {}, faceOf(person, photo),
    element("small", {}, photo.source.split(/[\\/]/).at(-1)),
    element("small", {}, dayOf(photo.added)),
    photo.problems.length > 0 && element("span", { className: "flag" }, `Not used: ${flawsIn(photo.problems)}`),
    person.photos.length > 1 && button("Erase", erase, { className: "quiet", ariaLabel: `Erase the photo ${photo.source}` }));
}

function detailsForm(person) {
  const save = element("button", { className: "main" }, "Save");
  const form = element("form", { className: "part" }, fields.names, fields.dates, element("div", { className: "buttons" }, save));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act(save, () => changing(person, () => saveDetails(person, fields.read())));
  });
  return form;
}

async function saveDetails(person, typed) {
  // Only edited fields are sent, so that a colleague's change to another field is kept.
  const json = Object.fromEntries(Object.entries(typed).filter(([field, value]) => value !== person[field]));
  try {
    await changePerson("PATCH", person, { json });
  } catch (error) {
    const holder = error.code === "name_taken" && (await personCalled(typed.person));
    if (!holder || !(await merge(person, holder, `${typed.person} is taken. `))) throw error;
    return;
  }
  forgetShown(person.id);
  fields = null;
  await openPerson(person.id, "✓ Saved.");
}

function mergeFinder(person) {
  const input = element("input", { type: "search", autocomplete: "off", maxLength: 200 });
  const found = element("div", { className: "known" });
  const choice = (other) => button(badgeOf(other), () => changing(person, () => merge(person, other)), { ariaLabel: `Merge with ${fullNameOf(other)}` });
  onTyping([input], (typed) => peopleLike(typed, 6), (people) => {
    const others = people.filter(({ id }) => id !== person.id).map(choice);
    found.replaceChildren(...(others.length || !input.value.trim() ? others : ["Nobody else has such a name."]));
  });
  return element("div", { className: "part" }, element("label", {}, "Enrolled twice? Find their other entry to merge with", input), found);
}

/** Shows what the merged entry will hold, for reception to correct and confirm. Gives whether they were merged. */
async function merge(person, other, cause = "") {
  const send = (query, json) => call("POST", `people/${person.id}/merge`, { query: { person: person.person, ...query }, json: { other: other.id, ...json } });
  const proposed = await send({ dry_run: true });
  const kept = new PersonFields(proposed);
  kept.adopt(fields);
  const ended = [person, other].find(({ expired }) => expired);
  const joined = await ask("Are these the same person?", [
    element("div", { className: "compared" }, badgeOf(person), badgeOf(other)),
    caution(proposed.faces_differ && "These faces do not look alike. If two people are merged, each is named as the other."),
    element("p", {}, `${cause}They become one entry, with ${counted(proposed.photos.length, "photo")}, all their check-ins and these details. This cannot be undone.`),
    caution(ended && `${fullNameOf(ended)} expired after ${dayOf(ended.expires)}. Check the last valid day.`),
    kept.names,
    kept.dates,
  ], [proposed.faces_differ ? "Merge anyway" : "Merge", "grave", () => send({}, kept.read())]);
  if (!joined) return false;
  for (const { id } of [person, other]) forgetShown(id);
  refreshCard(joined.id === person.id ? other.id : person.id, null);
  fields = null;
  await openPerson(joined.id, "✓ Merged.");
  return true;
}

function erasePerson(person) {
  return changing(person, async () => {
    const text = `Their ${counted(person.photos.length, "photo")} and any check-ins go too.`;
    if (!(await confirmed(`Erase ${nameOf(person)}?`, text, "Erase", badgeOf(person)))) return;
    const erasure = await changePerson("DELETE", person);
    forgetShown(person.id);
    refreshCard(person.id, null);
    announce(`✓ Erased ${fullNameOf(erasure)}, with ${counted(erasure.erased, "photo")}.`);
    dialog.close();
  });
}

async function closeDialog() {
  if (!hasUnsavedEdits() || (await ask("Close without saving?", [], ["Discard the changes", "grave", () => true]))) dialog.close();
}

byId("person-close").addEventListener("click", closeDialog);
// A browser closes a dialog at the second Escape, whatever its "cancel" event says.
dialog.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.preventDefault();
  closeDialog();
});
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  closeDialog();
});
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  fields = null;
  for (const id of ["person-title", "person-trouble", "person-body"]) byId(id).replaceChildren();
  (roll.cards.get(shownId)?.firstChild ?? byId("people-count")).focus({ preventScroll: true });
});
