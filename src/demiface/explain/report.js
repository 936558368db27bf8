"use strict";
const folded = (text) => text.normalize("NFC").toLowerCase();
const photos = [...document.querySelectorAll(".photo")].map((element) => ({
  element,
  verdicts: element.dataset.verdicts.split("|"),
  words: folded([...element.querySelectorAll("h3, figcaption")].map((part) => part.textContent).join("\n")),
}));

document.getElementById("controls").addEventListener("input", () => {
  const verdict = document.querySelector("[name=verdict]:checked").value;
  const sought = folded(document.getElementById("find").value.trim());
  for (const { element, verdicts, words } of photos) {
    element.hidden = (verdict !== "" && !verdicts.includes(verdict)) || !words.includes(sought);
  }
  const count = photos.filter(({ element }) => !element.hidden).length;
  document.getElementById("shown").textContent = `Showing ${count} of ${photos.length}.`;
  scrollTo(0, 0);
});
