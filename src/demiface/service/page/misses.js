// Visitors whom a kiosk did not name: reception sees each face beside the closest people, checks them in, and may add the picture.
import { call, peopleLike, personCalled, undoEnrolment } from "./calls.js";
import { loadCheckIns } from "./check-ins.js";
import { ask } from "./dialogs.js";
import { announce, button, byId, caution, element, onTyping, setText } from "./elements.js";
import { faceOf, namesOf } from "./faces.js";
import { pause } from "./timing.js";
import { fullNameOf, nameOf } from "./words.js";

const MISSES_EVERY = 1000;
const cards = new Map();

class MissCard {
  constructor(miss) {
    this.face = element("img", { className: "visitor", alt: "The visitor" });
    this.title = element("h2", { dir: "auto", tabIndex: -1 });
    this.body = element("div", {});
    this.card = element("li", { className: "card" }, this.title, this.body);
    this.update(miss);
    this.offerPeople();
  }

  /** The page forgets the face by itself, also when the service cannot be reached. */
  update(miss) {
    this.miss = miss;
    if (this.face.src !== miss.face) this.face.src = miss.face;
    this.card.classList.toggle("gone", !miss.in_view);
    clearTimeout(this.ending);
    this.ending = setTimeout(() => {
      this.remove();
      cards.delete(miss.id);
    }, 1000 * miss.seconds_left);
  }

  show(title, ...shown) {
    const hadFocus = this.card.contains(document.activeElement);
    this.title.textContent = title;
    this.body.replaceChildren(...shown.filter(Boolean));
    if (hadFocus) this.title.focus({ preventScroll: true });
    countMisses();
  }

  /** The people stay as they were first shown, so that no button moves just before it is pressed. */
  offerPeople() {
    const verb = this.miss.direction === "out" ? "Check out" : "Check in";
    const choice = (person) => {
      const made = button(faceOf(person), () => this.checkIn(person), { ariaLabel: `${verb} ${fullNameOf(person)}` });
      made.append(namesOf(person), element("span", { className: "verb" }, verb));
      return made;
    };
    const people = element("div", { className: "closest" }, ...this.miss.closest.map(choice));
    const other = element("input", { type: "search", placeholder: "Someone else", ariaLabel: "Someone else", autocomplete: "off", maxLength: 200 });
    onTyping([other], (typed) => (typed ? peopleLike(typed, 3) : this.miss.closest), (found) => (
      people.replaceChildren(...(found.length ? found.map(choice) : ["Nobody has such a name."]))));
    this.isWaiting = Boolean(this.miss.face);
    this.show(`Not recognised at ${this.miss.door ?? "the kiosk"}`,
      element("p", {}, `${this.miss.closest.length ? "These look closest, but it may be none of them. " : ""}Ask their name.`),
      element("div", { className: "line-up" }, element("figure", {}, this.face, element("figcaption", {}, "The visitor")), people),
      element("div", { className: "row" }, other, button("Dismiss", () => this.remove(), { className: "quiet" })));
  }

  async checkIn(person) {
    this.isHandledHere = true;
    const entry = await call("POST", `misses/${this.miss.id}/check-in`, { json: { person_id: person.id } });
    // The kiosk may have found a better frame meanwhile. The one that would be stored is the one to show.
    const miss = await call("GET", `misses/${this.miss.id}`).catch(() => null);
    if (miss && this.card.isConnected) this.update(miss);
    const title = `✓ ${fullNameOf(person)} checked ${entry.direction === "out" ? "out" : "in"}`;
    announce(this.card.isConnected ? "" : title);
    this.isWaiting = false;
    const canBeAdded = Boolean(miss?.usable);
    this.show(title,
      element("div", { className: "compared" }, this.face, faceOf(person)),
      element("p", {}, canBeAdded ? `Ask ${nameOf(person)}: may we keep this picture, so that the kiosk knows you next time? Otherwise it is forgotten within a minute.` : "This picture is too poor to add to their photos."),
      caution(canBeAdded && !person.photos.length && `${nameOf(person)} has given no photo so far.`),
      caution(person.expired && `${nameOf(person)} has expired, so the kiosk will not name them until you set a new last day.`),
      element("div", { className: "buttons" },
        canBeAdded && button("They agree: add it", () => this.addPhoto(person), { className: "main" }),
        button(canBeAdded ? "No" : "Done", () => this.remove()),
        button("Wrong person", () => this.takeBack(), { className: "quiet" })));
    loadCheckIns();
  }

  async takeBack() {
    const miss = await call("DELETE", `misses/${this.miss.id}/check-in`).finally(loadCheckIns);
    if (this.card.isConnected) this.update(miss);
    this.offerPeople();
  }

  async addPhoto(person, force = false) {
    let line;
    try {
      line = await call("POST", `misses/${this.miss.id}/photo`, { json: { person_id: person.id, force } });
    } catch (trouble) {
      if (["not_checked_in", "checked_in_as_other"].includes(trouble.code)) this.offerPeople();
      if (trouble.code !== "different_faces") throw trouble;
      const text = `This picture does not look like the photos of ${nameOf(person)}. If it is someone else, the kiosk will take them for ${nameOf(person)}.`;
      const shown = [element("div", { className: "compared" }, this.face.cloneNode(), faceOf(person)), caution(text)];
      this.question = shown[0];
      if (await ask("Is it the same person?", shown, ["Add it anyway", "grave", () => true])) await this.addPhoto(person, true);
      return;
    }
    const undo = async () => {
      await undoEnrolment(line, person);
      announce(`Undone: the picture is erased, and ${nameOf(person)} stays checked in.`);
    };
    const other = line.warnings.find((warning) => warning.other)?.other;
    const lookalike = other && (await personCalled(other));
    announce(lookalike ? `! Added to ${nameOf(person)}, but it looks like ${fullNameOf(lookalike)}.` : `✓ Added to the photos of ${nameOf(person)}.`, undo);
    this.remove();
  }

  remove() {
    if (!this.card.isConnected) return;
    if (this.card.contains(document.activeElement)) byId("check-ins-tab").focus({ preventScroll: true });
    this.question?.closest("dialog")?.close();
    this.card.remove();
    this.face.removeAttribute("src");
    [this.miss, this.isWaiting] = [{ ...this.miss, face: "" }, false];
    holdClicks();
    countMisses();
  }
}

/** Ignores clicks for a moment, because a card that comes or goes moves the buttons below it. */
async function holdClicks() {
  byId("check-ins").classList.add("settling");
  await pause(400);
  byId("check-ins").classList.remove("settling");
}

function countMisses() {
  const waiting = [...cards.values()].filter(({ isWaiting }) => isWaiting).length;
  setText(byId("misses-count"), waiting ? ` ${waiting}` : "");
  document.title = waiting ? `(${waiting}) demiface` : "demiface";
}

/** This runs whichever tab is open, because the count in the Check-ins tab's title is what alerts reception. */
export async function watchMisses() {
  for (;;) {
    await pause(MISSES_EVERY);
    const misses = await call("GET", "misses", { tries: 1, seconds: 5 }).catch(() => null);
    if (!misses) continue;
    for (const [id, card] of cards) {
      const miss = misses.find((each) => each.id === id);
      // The service no longer lists one who is checked in, but the card must stay to ask about their picture.
      if (card.isHandledHere || !card.card.isConnected) continue;
      if (miss) card.update(miss);
      else card.remove();
    }
    for (const miss of misses.filter(({ id }) => !cards.has(id))) {
      cards.set(miss.id, new MissCard(miss));
      byId("misses").append(cards.get(miss.id).card);
      holdClicks();
    }
    countMisses();
  }
}
