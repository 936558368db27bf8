// Stored faces, and the fields that describe a person.
import { call } from "./calls.js";
import { element } from "./elements.js";
import { lanes } from "./timing.js";

const inPictureLane = lanes(3);
const unloaded = new WeakMap();
export const nearView = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    target.toggleAttribute("data-near", isIntersecting);
    if (isIntersecting) inPictureLane(() => loadFace(target));
  }
}, { rootMargin: "300px" });

/** A picture needs the token, so it is fetched, when it comes near the view. Those scrolled past are skipped. */
async function loadFace(frame) {
  const path = unloaded.get(frame);
  if (!path || !frame.hasAttribute("data-near")) return;
  unloaded.delete(frame);
  nearView.unobserve(frame);
  try {
    const image = element("img", { alt: "", src: URL.createObjectURL(await call("GET", await path())) });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    frame.append(image);
  } catch {
    frame.classList.add("missing");
  }
}

/** `path` gives the picture's address. */
export function lazyFace(path) {
  const frame = element("span", { className: "portrait" });
  unloaded.set(frame, path);
  nearView.observe(frame);
  return frame;
}

function clearestPhoto({ photos }) {
  const faults = ({ hidden, problems }) => hidden.length + 10 * problems.length;
  return photos.reduce((best, photo) => (faults(photo) < faults(best) ? photo : best), photos[0]);
}

export const photoPath = (person, photo = clearestPhoto(person)) => `people/${person.id}/photos/${photo.id}`;
export const faceOf = (person, photo) => lazyFace(() => photoPath(person, photo));

export function namesOf({ person, label }) {
  return element("span", { className: "names" },
    element("b", { dir: "auto" }, label ?? person), label && element("small", { dir: "auto" }, person));
}

export const badgeOf = (person) => element("span", { className: "who" }, faceOf(person), namesOf(person));

/**
 * The fields of a person. With a staff number, that is the unique name and the name is its label.
 * `read` gives them as the service takes them.
 */
export function personFields() {
  const text = () => element("input", { autocomplete: "off", dir: "auto", maxLength: 200 });
  const [name, number] = [text(), text()];
  const [consent, expires] = [0, 1].map(() => element("input", { type: "date", min: "1970-01-01", max: "2999-12-31" }));
  const pair = (...fields) => element("div", { className: "pair" }, ...fields.map(([words, input]) => element("label", {}, words, input)));
  for (const input of [name, number]) input.addEventListener("input", () => name.setCustomValidity(""));
  return {
    name,
    number,
    names: pair(["Name", name], ["Staff number, if any", number]),
    dates: pair(["Consent given on", consent], ["Last valid day", expires]),
    fill({ person, label = null, ...dates }) {
      const numbered = label || /^\d+$/.test(person);
      [name.value, number.value] = numbered ? [label ?? "", person] : [person, ""];
      if ("consent" in dates) [consent.value, expires.value] = [dates.consent ?? "", dates.expires ?? ""];
      name.setCustomValidity("");
    },
    named: () => Boolean(name.value.trim() || number.value.trim()),
    read() {
      const [shown, key] = [name.value.trim(), number.value.trim()];
      return { person: key || shown, label: (key && shown) || null, consent: consent.value || null, expires: expires.value || null };
    },
    demandName() {
      name.setCustomValidity("Type the person's name first.");
      name.reportValidity();
    },
  };
}
