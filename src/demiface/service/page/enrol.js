// The Enrol tab. Each photo is a draft with its own name, and is stored only when that is asked for.
import { call, change, peopleLike, personCalled } from "./calls.js";
import { cameraOn, frame, video } from "./camera.js";
import { onPhotos, postInTurn } from "./drops.js";
import { act, button, byId, caution, element, onTyping, placeOn, setText } from "./elements.js";
import { badgeOf, personFields } from "./faces.js";
import { clearResults } from "./identify.js";
import { lanes } from "./timing.js";
import { isGroup } from "./viewfinder.js";
import { coverAdvice, flawsIn, fullNameOf, nameOf } from "./words.js";

const CAMERA_NAMES = /^((img|dsc[fn]?|pxl|image|photo|picture|pic|scan|screenshot|camera|whatsapp|signal|win|untitled|download)(?![a-z])|\d{8}[_ -]\d|\d{4}-\d\d-\d\d|\d{0,2}$)/i;
const drafts = new Set();
// One at a time, so that each photo is checked against those of its name that came before it.
const inStoringLane = lanes(1);

/** From `Ada/1.jpg`, `staff/Ada/front.jpg` or `Ada.jpg`. What a camera calls its files is nobody's name. */
function suggestedName(path) {
  const parts = path.replace(/\.[^./]*$/, "").split("/");
  const [stem, folder = ""] = [parts.at(-1), parts.at(-2)];
  const isFullName = /^\p{Lu}\S*[ _]\p{Lu}\D*$|^\d{3,}$/u.test(stem);
  const name = CAMERA_NAMES.test(stem) || (parts.length > 2 && !isFullName) ? folder : stem;
  return name.replaceAll("_", " ");
}

/** `state` is one of checking, ready, storing, enrolled, undone and failed. */
class Draft {
  constructor(source, name) {
    this.source = source;
    this.name = name;
    this.picture = element("div", { className: "picture" });
    this.status = element("b", { tabIndex: -1, dir: "auto" });
    this.notes = element("div", {});
    this.controls = element("div", {});
    this.row = element("li", {}, element("div", { className: "frame" }, this.picture), element("div", { className: "about" },
      element("small", {}, source.path), this.status, this.notes, this.controls));
    drafts.add(this);
  }

  show(state, status, notes = [], ...controls) {
    const focused = this.row.contains(document.activeElement);
    this.state = this.row.dataset.state = state;
    Object.assign(this.status, { textContent: status, className: ["checking", "storing"].includes(state) ? "working" : "" });
    this.notes.replaceChildren(...notes.filter(Boolean).map((note) => (typeof note === "string" ? caution(note) : note)));
    this.controls.replaceChildren(...controls.filter(Boolean));
    // On the words, where a second Enter does nothing.
    if (focused && !this.row.contains(document.activeElement)) this.status.focus();
    for (const choice of this.picture.querySelectorAll("button")) choice.disabled = state !== "ready";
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
      const again = trouble.mayPass && button("Try again", () => this.check(), { ariaLabel: `Try ${this.source.path} again` });
      this.show("failed", "! Not enrolled", [trouble.message], element("div", { className: "buttons" }, again, this.discarder()));
    }
  }

  showPicture({ preview, size, faces }) {
    if (!preview) return;
    this.faces = faces;
    this.row.classList.toggle("group", faces.length > 1);
    const across = [...faces].sort((one, other) => one.box[0] - other.box[0]);
    this.choices = new Map(across.map((face, at) => {
      const choice = faces.length > 1
        ? button("", () => this.pick(face), { ariaLabel: `Face ${at + 1} from the left`, ariaPressed: "false" })
        : element("span", {});
      placeOn(choice, face.box, size);
      return [face, choice];
    }));
    const image = element("img", { src: preview, alt: `The photo ${this.source.path}` });
    if (size) this.picture.style.aspectRatio = size.join(" / ");
    this.picture.style.setProperty("--shape", String(size ? size[0] / size[1] : 1));
    this.picture.replaceChildren(image, ...this.choices.values());
  }

  makeForm() {
    this.fields = personFields();
    this.fields.fill({ person: this.name });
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
    this.form = element("form", {}, this.fields.names,
      element("details", {}, element("summary", {}, "Consent and expiry"), this.fields.dates),
      element("div", { className: "buttons" }, element("button", { className: "main" }, "Enrol"), this.discarder()), known);
    this.form.addEventListener("input", () => {
      if (this.doubted) this.notes.replaceChildren();
      this.doubted = false;
    });
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.fields.named()) this.store();
      else this.fields.demandName();
    });
  }

  pick(face) {
    this.choose(face);
    this.row.scrollIntoView({ block: "nearest" });
  }

  choose(face) {
    this.face = face;
    if (this.faces.length > 1) this.choices.forEach((choice, its) => choice.setAttribute("aria-pressed", String(its === face)));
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
    return this.state === "ready" && Boolean(this.face?.quality.usable) && this.fields.named() && !this.doubted;
  }

  /** The name is read now, and not when this photo's turn comes. */
  async store(sure = false, typed = this.fields.read()) {
    const [photos, { box }] = [[this.source.file], this.face];
    this.doubted = false;
    this.show("storing", `Enrolling ${nameOf(typed)}…`);
    try {
      await inStoringLane(async () => {
        const holder = await personCalled(typed.person);
        if (holder && !sure && !(await showsPerson(photos, box, holder))) return this.doubt(holder, typed);
        const { person, label, ...dates } = typed;
        const fields = { name: person, label: holder?.label ? null : label, ...dates };
        return this.showStored(await call("POST", "people", { photos, fields, query: { box: box.join(), force: sure } }));
      });
    } catch (trouble) {
      const holder = trouble.code === "different_faces" && (await personCalled(typed.person).catch(() => null));
      if (holder) this.doubt(holder, typed);
      else this.offer(`Not enrolled. ${trouble.message}`);
    }
  }

  doubt(holder, typed) {
    this.doubted = true;
    const remedy = holder.label || typed.label ? "check the staff number" : "change the name, or give a namesake a staff number";
    this.offer(
      `${fullNameOf(holder)} is enrolled already, and was not recognised in this photo. If this is someone else, ${remedy}.`,
      element("div", { className: "row" }, badgeOf(holder), button("It is the same person", () => this.store(true, typed))),
    );
  }

  async showStored(line) {
    const name = nameOf(line);
    const other = async (key) => fullNameOf((key && (await personCalled(key).catch(() => null))) || { person: key });
    const warnings = await Promise.all(line.warnings.map(async (warning) => warningAbout(warning, name, await other(warning.other))));
    const advice = coverAdvice(line.faces[0].occlusion.parts, "covered", "add a photo");
    this.personId = line.person_id;
    const undo = line.added && button("Undo", () => this.undo(line), { ariaLabel: `Undo ${this.source.path}` });
    this.show("enrolled", line.added ? `✓ Enrolled ${fullNameOf(line)}` : `${name} already has this photo`, [...warnings, advice], undo);
  }

  async undo({ person_id: id, person, id: photo }) {
    const erasure = await change("DELETE", { id, person }, { query: { photo } });
    clearResults();
    this.picture.replaceChildren();
    const name = nameOf(erasure);
    this.show("undone", erasure.whole ? `Undone: ${name} is no longer enrolled` : `Undone: ${name} keeps their other photos`);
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

/** Stricter than the service, which refuses only a plain stranger: here there is someone to ask. */
async function showsPerson(photos, box, { person }) {
  const { faces } = await call("POST", "identify", { photos, query: { top: 0, log: false } });
  const [x, y] = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
  return faces.some(({ box: [left, top, right, bottom], person: named }) => named === person && left < x && x < right && top < y && y < bottom);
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

/** Once for many changes, since a folder may bring thousands. */
function countDrafts() {
  if (countIsDue) return;
  countIsDue = true;
  queueMicrotask(() => {
    countIsDue = false;
    const groups = { enrolled: ["enrolled"], "waiting for you": ["ready"], "under way": ["checking", "storing"], "not usable": ["failed"], undone: ["undone"] };
    const counts = Object.entries(groups).map(([words, states]) => [draftsIn(...states).length, words]).filter(([count]) => count);
    const named = storable().length;
    byId("drafts-bar").hidden = drafts.size < 2 && !draftsIn("enrolled", "undone").length;
    setText(byId("drafts-count"), counts.map((count) => count.join(" ")).join(", "));
    Object.assign(byId("enrol-all"), { hidden: named < 2, textContent: `Enrol all ${named} that have a name` });
    byId("clear-finished").hidden = !draftsIn("enrolled", "undone", "failed").length;
  });
}

export function forgetDrafts(personId) {
  for (const draft of drafts) if (draft.personId === personId) draft.remove();
}

async function addDrafts(added) {
  byId("drafts").prepend(...added.map(({ row }) => row));
  const [first, before] = [added[0], document.activeElement];
  const checks = added.map((draft) => draft.check());
  first.row.scrollIntoView({ block: "nearest" });
  await checks[0];
  // Unless the receptionist has gone on to something else meanwhile.
  if (document.activeElement !== before || before.closest("#drafts") || !first.row.isConnected) return;
  (first.row.querySelector("input, .picture button") ?? first.status).focus({ preventScroll: true });
  first.row.scrollIntoView({ block: "nearest" });
}

byId("snap").addEventListener("click", ({ target }) => act(target, async () => {
  if (!video.srcObject) return cameraOn();
  return addDrafts([new Draft({ path: "From the camera", file: (await frame()).file }, "")]);
}));
onPhotos("enrol", (files) => addDrafts(files.map((source) => new Draft(source, suggestedName(source.path)))));
byId("drafts").addEventListener("input", countDrafts);
byId("enrol-all").addEventListener("click", () => {
  byId("drafts-count").focus();
  for (const draft of storable()) draft.store();
});
byId("clear-finished").addEventListener("click", () => {
  for (const draft of draftsIn("enrolled", "undone", "failed")) draft.remove();
  byId("snap").focus();
});
