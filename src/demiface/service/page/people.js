
// The People tab.
const MOST_LISTED = 200;
let people = [];

async function loadPeople() {
  people = await call("GET", "people");
  byId("names").replaceChildren(...people.slice(0, MOST_LISTED).map(({ person }) => element("option", { value: person })));
  const kept = new Set(people.flatMap(({ photos }) => photos.map(({ id }) => String(id))));
  for (const item of byId("enrolled").querySelectorAll("[data-photo]")) {
    if (!kept.has(item.dataset.photo)) item.remove();
  }
  listPeople();
}

function listPeople() {
  const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const sought = folded(byId("find").value.trim());
  const found = people.filter(({ person }) => folded(person).includes(sought));
  byId("people-count").textContent = counted(people.length, "person", "people");
  byId("roll").replaceChildren(...found.slice(0, MOST_LISTED).map(personItem));
  let note = "";
  if (!found.length) note = people.length ? "Nobody has such a name." : "Nobody is enrolled yet.";
  if (found.length > MOST_LISTED) note = `These are the first ${MOST_LISTED}. Type a name to find the others.`;
  byId("roll-note").textContent = note;
}

function personItem({ id, person, photos, never_seen: neverSeen }) {
  const advice = coverAdvice(neverSeen, "never seen", "add a photo");
  const photoItem = (photo) => element("li", {},
    element("span", {}, `${photo.source}, ${new Date(photo.added).toLocaleDateString(undefined, { dateStyle: "medium" })}`),
    ...(photos.length > 1 ? [eraser(`${photo.source} of ${person}`, `people/${id}?photo=${photo.id}`)] : []));
  const words = element("div", {},
    element("b", { dir: "auto" }, person),
    element("details", {}, element("summary", {}, counted(photos.length, "photo")), element("ul", {}, ...photos.map(photoItem))),
    ...(advice ? [element("p", { className: "doubt" }, advice)] : []));
  return element("li", {}, words, eraser(person, `people/${id}`));
}

function eraser(what, path) {
  const button = element("button", { ariaLabel: `Erase ${what}` }, "Erase");
  button.addEventListener("click", () => act(button, async () => {
    const dialog = byId("confirm");
    byId("confirm-title").textContent = `Erase ${what}?`;
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
    if (dialog.returnValue !== "erase") return;
    await call("DELETE", path);
    // The last explanation may show the face that was just erased.
    byId("explanations").replaceChildren();
    showVerdict("", "");
    await loadPeople();
    byId("people-count").focus();
  }));
  return button;
}

byId("find").addEventListener("input", listPeople);
