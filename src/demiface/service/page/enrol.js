// The Enrol tab. Each photo is a draft with its own name, and is stored only when that is asked for.
import { call, isNewPhoto, peopleLike, personCalled, undoEnrolment } from "./calls.js";
import { cameraOn, frame, video } from "./camera.js";
import { onPhotos, postInTurn } from "./drops.js";
import { act, button, byId, caution, element, onTyping, placeOn, setText } from "./elements.js";
import { badgeOf } from "./faces.js";
import { suggestedNames } from "./file-names.js";
import { clearResults } from "./identify.js";
import { PersonFields } from "./person-fields.js";
import { limitedQueue } from "./timing.js";
import { isGroup } from "./viewfinder.js";
import { coverAdvice, flawsIn, fullNameOf, nameOf } from "./words.js";

const drafts = new Set();
// One at a time, so that each photo is checked against those of its name that came before it.
const queueEnrolment = limitedQueue(1);

/** `state` is one of checking, ready, storing, unanswered, warned, enrolled and failed. */
class Draft {
  constructor(source, name) {
    this.source = source;
    this.name = name;
    this.picture = element("div", { className: "picture" });
    this.status = element("b", { tabIndex: -1, dir: "auto" });
    this.notes = element("div", {});
    this.controls = element("div", {});
    this.choices = element("div", { className: "choices" });
    this.about = element("div", { className: "about" }, element("small", {}, source.path), this.status, this.choices, this.notes, this.controls);
    this.row = element("li", {}, element("div", { className: "frame" }, this.picture), this.about);
    drafts.add(this);
  }

  show(state, status, notes = [], ...controls) {
    const focused = this.row.contains(document.activeElement);
    this.state = this.row.dataset.state = state;
    Object.assign(this.status, { textContent: status, className: ["checking", "storing"].includes(state) ? "working" : "" });
    this.notes.replaceChildren(...notes.filter(Boolean).map((note) => (typeof note === "string" ? caution(note) : note)));
    this.controls.replaceChildren(...controls.filter(Boolean));
    // The focus moves to the status text, where a second Enter does nothing.
    if (focused && !this.row.contains(document.activeElement)) this.status.focus();
    this.choices.hidden = state !== "ready";
    countDrafts();
  }

  async check() {
    this.show("checking", "Looking for the face…");
    try {
      const line = await postInTurn(this.source, "check", { preview: true }, () => drafts.has(this));
      if (!drafts.has(this)) return;
      this.showPicture(line);
      this.makeForm();
      if (isGroup(line.faces)) this.offer();
      else this.choose(line.faces[0]);
    } catch (trouble) {
      if (trouble.line) this.showPicture(trouble.line);
      const again = trouble.isTemporary && button("Try again", () => this.check(), { ariaLabel: `Try ${this.source.path} again` });
      this.show("failed", "! Not enrolled", [trouble.message], element("div", { className: "buttons" }, again, this.discarder()));
    }
  }

  showPicture({ preview, size, faces }) {
    if (!preview) return;
    this.faces = faces;
    this.row.classList.toggle("group", faces.length > 1);
    const image = element("img", { src: preview, alt: `The photo ${this.source.path}` });
    const across = [...faces].sort((one, other) => one.box[0] - other.box[0]);
    this.marks = new Map(across.map((face) => [face, element("span", { onclick: () => this.pick(face) })]));
    this.marks.forEach((mark, { box }) => placeOn(mark, box, size));
    if (size) this.picture.style.aspectRatio = size.join(" / ");
    this.picture.style.setProperty("--shape", String(size ? size[0] / size[1] : 1));
    this.picture.replaceChildren(image, ...this.marks.values());
    if (faces.length > 1) this.showChoices(across, image, size);
  }

  /** Shows each face of a group as a button, large enough to recognise and to press. */
  async showChoices(faces, preview, [width]) {
    const canvases = faces.map(() => element("canvas", { width: 160, height: 160 }));
    this.choices.replaceChildren(...faces.map((face, at) => (
      button(canvases[at], () => this.pick(face), { ariaLabel: `Face ${at + 1} from the left`, ariaPressed: "false" }))));
    // The file is sharper than the preview, but most browsers cannot read a HEIC file.
    const photo = await createImageBitmap(this.source.file).catch(() => preview.decode().then(() => createImageBitmap(preview)));
    faces.forEach(({ box }, at) => {
      const [left, top, right, bottom] = box.map((edge) => (edge * photo.width) / width);
      const side = 1.2 * Math.max(right - left, bottom - top);
      canvases[at].getContext("2d").drawImage(photo, (left + right - side) / 2, (top + bottom - side) / 2, side, side, 0, 0, 160, 160);
    });
    photo.close();
  }

  makeForm() {
    this.fields = new PersonFields({ person: this.name });
    const known = element("div", { className: "known" });
    const offerKnown = (people) => known.replaceChildren(...people.map((person) => button(badgeOf(person), () => {
      this.fields.fill({ person: person.person, label: person.label });
      known.replaceChildren();
      this.form.dispatchEvent(new Event("input", { bubbles: true }));
      this.fields.name.focus();
    }, { ariaLabel: `Add to ${fullNameOf(person)}` })));
    onTyping([this.fields.name, this.fields.number], (typed) => peopleLike(typed, 3), (people) => {
      offerKnown(people);
      // Scrolling would move a button from under the pointer that is about to press it.
      if (this.form.querySelector("button:hover")) return;
      if (this.form.contains(document.activeElement)) known.firstElementChild?.scrollIntoView({ block: "nearest" });
    });
    const dates = element("details", {}, element("summary", {}, "Consent and expiry"), this.fields.dates);
    dates.addEventListener("invalid", () => (dates.open = true), true);
    this.form = element("form", {}, this.fields.names, dates,
      element("div", { className: "buttons" }, element("button", { className: "main" }, "Enrol"), this.discarder()), known);
    this.form.addEventListener("input", () => {
      if (this.doubted) this.notes.replaceChildren();
      this.doubted = false;
    });
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.store();
    });
  }

  pick(face) {
    if (this.state !== "ready") return;
    this.choose(face);
    this.controls.scrollIntoView({ block: "nearest" });
  }

  choose(face) {
    this.face = face;
    [...this.marks].forEach(([its, mark], at) => {
      mark.classList.toggle("chosen", its === face);
      this.choices.children[at]?.setAttribute("aria-pressed", String(its === face));
    });
    this.offer();
  }

  /** Asks for what is still needed: a face, a better one, or a name. */
  offer(...notes) {
    const { face } = this;
    if (!face) return this.show("ready", `${this.faces.length} faces: pick the one to enrol`, [], this.discarder());
    if (!face.quality.usable) {
      const note = `The face is ${flawsIn(face.quality.problems)}. Use a better photo.`;
      return this.show(this.faces.length > 1 ? "ready" : "failed", "! Not enrolled", [note], this.discarder());
    }
    const advice = coverAdvice(face.occlusion.parts, "covered", "add a photo");
    return this.show("ready", "Who is this?", [...notes, advice], this.form);
  }

  get canBeStored() {
    return this.state === "ready" && Boolean(this.face?.quality.usable) && this.fields.isNamed && !this.doubted;
  }

  /** The fields are read now, not when the queue reaches this photo. `force` means that reception has confirmed the person. */
  async store(typed = this.fields.read(), force = false) {
    const isRepeat = this.state === "unanswered";
    let wasSent = isRepeat;
    this.doubted = false;
    this.show("storing", `Enrolling ${nameOf(typed)}…`);
    try {
      await queueEnrolment(async () => {
        if (!isRepeat) this.before = await personCalled(typed.person);
        const { person, label, ...dates } = typed;
        const details = { label: this.before?.label ? null : label, ...dates };
        const query = { box: this.face.box.join(), force, must_match: true };
        wasSent = true;
        await this.showStored(await call("POST", "people", { photos: [this.source.file], fields: { name: person, ...details }, query }), details);
      });
    } catch (trouble) {
      const holders = ["different_faces", "name_taken"].includes(trouble.code) ? await peopleKnownAs(typed.person).catch(() => []) : [];
      if (holders.length) this.doubt(holders, typed, trouble.code === "different_faces");
      else if (wasSent && trouble.isTemporary) this.showUnanswered(() => this.store(typed, force), typed, trouble);
      else this.offer(`Not enrolled. ${trouble.message}`);
    }
    this.bringIntoView();
  }

  /** Scrolls to this row, unless reception is typing into another or an earlier row needs attention. */
  bringIntoView() {
    const isTyping = document.activeElement.matches("#drafts input") && !this.row.contains(document.activeElement);
    const first = [...drafts].find(({ state, doubted }) => doubted || ["warned", "unanswered"].includes(state));
    if (!isTyping && (this === first || this.row.contains(document.activeElement))) this.about.scrollIntoView({ block: "nearest" });
  }

  doubt(holders, typed, isUnlike) {
    this.doubted = true;
    const remedy = this.before?.label || typed.label ? "check the staff number" : "change the name, or give a namesake a staff number";
    const same = (holder) => button("It is the same person", () => this.store({ ...typed, person: holder.person }, true));
    this.offer(
      `${fullNameOf(holders[0])} is enrolled already${isUnlike ? ", and was not recognised in this photo" : ""}. If this is someone else, ${remedy}.`,
      ...holders.map((holder) => element("div", { className: "row" }, badgeOf(holder), same(holder))),
    );
  }

  /** The name cannot be changed now, since the photo may be stored under the first one. */
  showUnanswered(again, typed, trouble) {
    const notes = [`${nameOf(typed)} may have been enrolled. ${trouble.message} Nothing is stored twice.`];
    this.show("unanswered", "? No answer", notes, button("Try again", again, { className: "main", ariaLabel: `Try ${this.source.path} again` }));
  }

  async showStored(line, details) {
    const [name, { before }] = [nameOf(line), this];
    const other = async (key) => fullNameOf((key && (await personCalled(key).catch(() => null))) || { person: key });
    const warnings = await Promise.all(line.warnings.map(async (warning) => warningAbout(warning, name, await other(warning.other))));
    const advice = [
      before?.expired && !details.expires && `${name} has expired, and is not named until you set a new last day on the People tab.`,
      coverAdvice(line.faces[0].occlusion.parts, "covered", "add a photo"),
    ];
    const isNew = isNewPhoto(line, before);
    const isChanged = Object.entries(details).some(([key, value]) => value && value !== before?.[key]);
    const undo = (isNew || isChanged) && button("Undo", () => this.undo(line, details), { ariaLabel: `Undo ${this.source.path}` });
    const status = isNew ? `✓ Enrolled ${fullNameOf(line)}` : `${name} already has this photo${isChanged ? ", and now the new details" : ""}`;
    const settle = () => this.show("enrolled", status, advice, undo);
    this.personId = line.person_id;
    if (!warnings.length) return settle();
    return this.show("warned", `! Check this: enrolled as ${fullNameOf(line)}`, warnings, element("div", { className: "buttons" }, undo, button("It is right", settle)));
  }

  /** The photo stays in its row, so that it can be enrolled under the right name. */
  async undo(line, details) {
    const erasure = await undoEnrolment(line, this.before, details);
    clearResults();
    [this.personId, this.doubted] = [null, true];
    this.show("ready", `Undone: ${nameOf(line)} is ${erasure.whole ? "no longer enrolled" : "as before"}. Who is this?`, [], this.form);
  }

  discarder() {
    return button("Discard", () => {
      this.remove();
      byId("snap").focus({ preventScroll: true });
    }, { className: "quiet", ariaLabel: `Discard ${this.source.path}` });
  }

  remove() {
    drafts.delete(this);
    this.row.remove();
    countDrafts();
  }
}

/** The person with this name, or else everyone who has it as their label. */
async function peopleKnownAs(name) {
  const holder = await personCalled(name);
  const { compare } = new Intl.Collator(undefined, { sensitivity: "base", ignorePunctuation: true });
  return holder ? [holder] : (await peopleLike(name, 100)).filter(({ label }) => label && !compare(label, name));
}

/** `other` is whom the photo looks like, in words. */
function warningAbout({ code, message }, name, other) {
  return {
    wrong_person: `This looks like ${other}, and unlike the other photos of ${name}. If it is not ${name}, press Undo.`,
    same_person: `This looks like ${other}. If they are one person, merge them on the People tab. If the name is wrong, press Undo.`,
    unlike_others: `This looks unlike the other photos of ${name}. If it is someone else, press Undo.`,
    replaced_photo: `An older photo with this file name looks like someone else. Look at ${name} on the People tab.`,
  }[code] ?? message;
}

const draftsIn = (...states) => [...drafts].filter(({ state }) => states.includes(state));
const storable = () => [...drafts].filter(({ canBeStored }) => canBeStored);
let countIsDue = false;

/** Updates the counts once for many changes, because a folder may bring thousands of photos. */
function countDrafts() {
  if (countIsDue) return;
  countIsDue = true;
  queueMicrotask(() => {
    countIsDue = false;
    const groups = {
      enrolled: ["enrolled"], "to check": ["warned", "unanswered"], "waiting for you": ["ready"], "under way": ["checking", "storing"], "not usable": ["failed"],
    };
    const counts = Object.entries(groups).map(([words, states]) => [draftsIn(...states).length, words]).filter(([count]) => count);
    const named = storable().length;
    byId("drafts-bar").hidden = drafts.size < 2 && !draftsIn("enrolled").length;
    setText(byId("drafts-count"), counts.map((count) => count.join(" ")).join(", "));
    Object.assign(byId("enrol-all"), { hidden: named < 2, textContent: `Enrol all ${named} that have a name` });
    byId("clear-finished").hidden = !draftsIn("enrolled", "failed").length;
  });
}

export const waitingPhotos = () => draftsIn("checking", "ready", "storing", "unanswered").length;

export function forgetDrafts(personId) {
  for (const draft of drafts) if (draft.personId === personId) draft.remove();
}

async function addDrafts(added) {
  byId("drafts").prepend(...added.map(({ row }) => row));
  const [first, before] = [added[0], document.activeElement];
  const checks = added.map((draft) => draft.check());
  first.row.scrollIntoView({ block: "nearest" });
  await checks[0];
  // The focus is left alone if the receptionist has moved on meanwhile.
  if (document.activeElement !== before || before.closest("#drafts") || !first.row.isConnected) return;
  (first.row.querySelector("input, .choices button") ?? first.status).focus({ preventScroll: true });
  first.row.scrollIntoView({ block: "nearest" });
}

byId("snap").addEventListener("click", ({ target }) => act(target, async () => {
  if (!video.srcObject) return cameraOn();
  return addDrafts([new Draft({ path: "From the camera", file: (await frame()).file }, "")]);
}));
onPhotos("enrol", async (files) => {
  const names = await suggestedNames(files);
  if (names) addDrafts(files.map((source, at) => new Draft(source, names[at])));
});
byId("drafts").addEventListener("input", countDrafts);
byId("enrol-all").addEventListener("click", () => {
  byId("drafts-count").focus();
  const named = storable();
  const wrong = named.filter(({ form }) => !form.checkValidity());
  for (const draft of named) {
    if (wrong.includes(draft)) draft.offer("Not enrolled. Check the dates, and give each year in full.");
    else draft.store();
  }
  wrong[0]?.form.reportValidity();
});
byId("clear-finished").addEventListener("click", () => {
  for (const draft of draftsIn("enrolled", "failed")) draft.remove();
  byId("snap").focus();
});
