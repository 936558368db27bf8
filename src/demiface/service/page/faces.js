// Stored faces, and the names that go with them.
import { call } from "./calls.js";
import { element } from "./elements.js";
import { limitedQueue } from "./timing.js";

const queuePicture = limitedQueue(3);
const unloaded = new WeakMap();
export const nearView = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    target.toggleAttribute("data-near", isIntersecting);
    if (isIntersecting) queuePicture(() => loadFace(target));
  }
}, { rootMargin: "300px" });

/** A picture needs the token, so the script fetches it. It is skipped if it has been scrolled out of view again. */
async function loadFace(frame) {
  const path = unloaded.get(frame);
  if (!path || !frame.hasAttribute("data-near")) return;
  unloaded.delete(frame);
  nearView.unobserve(frame);
  try {
    const address = await path();
    if (!address) return frame.classList.add("none");
    const image = element("img", { alt: "", src: URL.createObjectURL(await call("GET", address)) });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    frame.append(image);
  } catch {
    frame.classList.add("missing");
  }
}

/** `path` gives the picture's address, or nothing for someone who has no photo. */
function lazyFace(path) {
  const frame = element("span", { className: "portrait" });
  unloaded.set(frame, path);
  nearView.observe(frame);
  return frame;
}

function clearestPhoto({ photos }) {
  const faults = ({ hidden, problems }) => hidden.length + 10 * problems.length;
  return photos.reduce((best, photo) => (faults(photo) < faults(best) ? photo : best), photos[0]);
}

const photoPath = (person, photo = clearestPhoto(person)) => photo && `people/${person.id}/photos/${photo.id}`;
export const faceOf = (person, photo) => lazyFace(() => photoPath(person, photo));

export function namesOf({ person, label }) {
  return element("span", { className: "names" },
    element("b", { dir: "auto" }, label ?? person), label && element("small", { dir: "auto" }, person));
}

export const badgeOf = (person) => element("span", { className: "who" }, faceOf(person), namesOf(person));

/** For a line of the log or of attendance, which lists no photos. */
export function badgeFor(line) {
  const face = lazyFace(async () => photoPath(await call("GET", `people/${line.person_id}`)));
  return element("span", { className: "who" }, face, namesOf(line));
}
