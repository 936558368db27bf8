"use strict";
const [chooser, finder] = ["person", "find"].map((id) => document.getElementById(id));
const wordsOf = (text) => text.normalize("NFKD").replace(/[\p{M}'’]/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const phrase = (text) => wordsOf(text).join(" ");

// The search finds only people who were named. The closest person to a stranger must not look like a match.
const photos = [...document.querySelectorAll(".photo")].map((element) => {
  const named = new Map(JSON.parse(element.dataset.named));
  const names = [...named].flat().map(phrase);
  const path = phrase(element.querySelector(".whole figcaption")?.textContent ?? "");
  return { element, named, names, path, verdicts: element.dataset.verdicts.split("|") };
});
const everyName = new Set(photos.flatMap(({ names, path }) => [path, ...names]));

function offerPeople() {
  const people = new Map();
  for (const [key, name] of photos.flatMap(({ named }) => [...named])) {
    people.set(key, { name: name === key ? name : `${name}, ${key}`, count: (people.get(key)?.count ?? 0) + 1 });
  }
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  for (const [key, { name, count }] of [...people].sort(([, a], [, b]) => compare(a.name, b.name))) {
    chooser.add(new Option(`${name} (${count})`, key));
  }
  chooser.hidden = !people.size;
}

/** A complete name or path matches only itself. Any other text matches parts of a name or a path. */
function fits({ names, path }, sought) {
  if (!sought) return true;
  if (everyName.has(sought)) return [path, ...names].includes(sought);
  return [path, ...names].some((text) => sought.split(" ").every((word) => text.includes(word)));
}

function filter() {
  const verdict = document.querySelector("[name=verdict]:checked").value;
  const [person, sought] = [chooser.value, phrase(finder.value)];
  for (const photo of photos) {
    const wanted = (!verdict || photo.verdicts.includes(verdict)) && (!person || photo.named.has(person));
    photo.element.hidden = !(wanted && fits(photo, sought));
  }
  const count = photos.filter(({ element }) => !element.hidden).length;
  document.getElementById("shown").textContent = `Showing ${count} of ${photos.length}, the doubtful first.`;
}

offerPeople();
filter();
document.getElementById("controls").addEventListener("input", () => {
  filter();
  scrollTo(0, 0);
});
// After Back the browser refills the controls, and fires no input event.
addEventListener("pageshow", () => setTimeout(filter));
