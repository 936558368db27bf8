// The People tab. The service searches and sorts, and the list grows a page at a time as it is scrolled.
import { request } from "./calls.js";
import { act, button, byId, element, inputById, onTyping, setText } from "./elements.js";
import { faceOf, namesOf, nearView } from "./faces.js";
import { openPerson } from "./person.js";
import { counted } from "./words.js";

const PAGE = 60;
/** The list as it is shown. `turn` rises with each new search, so that a late page of an old one is dropped. */
export const roll = { search: "", total: 0, cards: new Map(), turn: 0 };

async function pageOfPeople(search, offset, limit = PAGE) {
  const { body, headers } = await request("GET", "people", { query: { search, offset, limit } });
  return { search, people: body, total: Number(headers.get("X-Total-Count")) };
}

function startRoll(page) {
  Object.assign(roll, { search: page.search, cards: new Map(), turn: roll.turn + 1 });
  for (const face of byId("roll").querySelectorAll(".portrait")) nearView.unobserve(face);
  byId("roll").replaceChildren();
  extendRoll(page);
}

function extendRoll({ people, total }) {
  for (const person of people.filter(({ id }) => !roll.cards.has(id))) {
    roll.cards.set(person.id, byId("roll").appendChild(personCard(person)));
  }
  roll.total = total;
  countRoll();
}

function countRoll() {
  const { search, total, cards } = roll;
  setText(byId("people-count"), `${counted(total, "person", "people")}${search ? " found" : ""}`);
  byId("roll-note").textContent = total ? "" : search ? "Nobody has such a name." : "Nobody is enrolled yet.";
  byId("more").hidden = cards.size >= total;
}

export async function loadPeople() {
  const typed = inputById("find").value;
  const page = await pageOfPeople(typed.trim(), 0);
  if (typed === inputById("find").value) startRoll(page);
}

async function loadMore() {
  const { turn, search, cards } = roll;
  const [before, focused] = [cards.size, document.activeElement === byId("more")];
  // The last person shown is fetched again. If someone else is in that place, a rename or an enrolment has shifted the pages.
  let page = await pageOfPeople(search, Math.max(0, before - 1), PAGE + 1);
  const hasShifted = page.people[0]?.id !== [...cards.keys()].at(-1);
  if (hasShifted) page = await pageOfPeople(search, 0, before + PAGE);
  if (turn !== roll.turn) return;
  if (hasShifted) reorderRoll(page.people);
  extendRoll(page);
  if (focused) byId("roll").children[before]?.querySelector("button").focus();
}

function reorderRoll(people) {
  roll.cards = new Map(people.map((person) => [person.id, roll.cards.get(person.id) ?? personCard(person)]));
  byId("roll").replaceChildren(...roll.cards.values());
}

/** What is wrong with a person's record, in a word or two each. */
function flagsOf({ expired, photos, never_seen: neverSeen }) {
  if (!photos.length) return expired ? ["Expired"] : [];
  return [
    expired && "Expired",
    photos.every(({ problems }) => problems.length) && "No usable photo",
    neverSeen.some((part) => part !== "forehead") && "Always covered",
  ].filter(Boolean);
}

function personCard(person) {
  const card = button(faceOf(person), () => openPerson(person.id));
  card.append(namesOf(person), element("small", {}, counted(person.photos.length, "photo")),
    ...flagsOf(person).map((flag) => element("span", { className: "flag" }, flag)));
  return element("li", {}, card);
}

/** Brings one card up to date where it stands, so that the list does not jump. Without a `person`, drops it. */
export function refreshCard(id, person) {
  const old = roll.cards.get(id);
  if (!old) return;
  if (person) {
    roll.cards.set(id, personCard(person));
    old.replaceWith(roll.cards.get(id));
    return;
  }
  old.remove();
  roll.cards.delete(id);
  roll.total -= 1;
  countRoll();
}

onTyping([byId("find")], (search) => pageOfPeople(search, 0), startRoll);
byId("more").addEventListener("click", () => act(byId("more"), loadMore));
new IntersectionObserver((entries) => entries.at(-1).isIntersecting && act(byId("more"), loadMore), { rootMargin: "400px" })
  .observe(byId("more"));
