// Making and finding elements, and running what a control asks for.
import { pause } from "./timing.js";

export const byId = (id) => document.getElementById(id);
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Strings among the children become text nodes, so a name is never read as markup. Falsy children are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Runs a control's action and shows any error. The control ignores further presses until the action ends. */
export async function act(control, action) {
  if (control.getAttribute("aria-disabled") === "true") return;
  // The attribute `disabled`, in contrast, would take the keyboard's focus away.
  control.setAttribute("aria-disabled", "true");
  showTrouble("");
  try {
    await action();
  } catch (error) {
    showTrouble(error.message);
  } finally {
    control.removeAttribute("aria-disabled");
  }
}

/** Shows an error message. If a dialog is open, the message goes into the top one, where it can be seen. */
export function showTrouble(text) {
  for (const place of document.querySelectorAll(".trouble")) place.textContent = "";
  ([...document.querySelectorAll("dialog[open] .trouble")].at(-1) ?? byId("trouble")).textContent = text;
}

let newsEnding;

/** Says what has been done, at the foot of the window, wherever the page is scrolled to. `undo` takes it back. */
export function announce(text, undo = null) {
  byId("news").replaceChildren(...[text && element("span", { dir: "auto" }, text), undo && button("Undo", undo)].filter(Boolean));
  clearTimeout(newsEnding);
  if (text) newsEnding = setTimeout(announce, 30_000, "");
}

export const caution = (text) => text && element("p", { className: "caution" }, text);

export function button(text, action, properties = {}) {
  const made = element("button", { type: "button", ...properties }, text);
  made.addEventListener("click", () => act(made, action));
  return made;
}

// The second click of a double click, or a held key, would press whatever has moved into that place.
addEventListener("click", (event) => {
  if (event.detail < 2 || !(/** @type {Element} */ (event.target).closest("button:not(.repeats)"))) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);

/** Writes only if the text differs, because a screen reader speaks every write. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** Calls `search` when the typing pauses, and `show` with its answer unless more was typed meanwhile. */
export function onTyping(inputs, search, show) {
  let latest = 0;
  for (const input of inputs) {
    input.addEventListener("input", async () => {
      const turn = ++latest;
      await pause(150);
      if (turn !== latest) return;
      try {
        const found = await search(input.value.trim());
        if (turn === latest) show(found);
      } catch (error) {
        showTrouble(error.message);
      }
    });
  }
}

const rowsShown = new WeakMap();

/** Fills a list. An unchanged item keeps its row, and so its focus and its loaded picture. */
export function showRows(list, items, rowFor) {
  const old = rowsShown.get(list) ?? new Map();
  const rows = new Map(items.map((item) => {
    const key = JSON.stringify(item);
    return [key, old.get(key) ?? rowFor(item)];
  }));
  rowsShown.set(list, rows);
  for (const [key, row] of old) if (!rows.has(key)) row.remove();
  [...rows.values()].forEach((row, at) => row === list.children[at] || list.insertBefore(row, list.children[at] ?? null));
}

/** Positions an element over a face's box, within a parent that shows a picture of this size. */
export function placeOn(target, box, size) {
  const [[left, top, right, bottom], [width, height]] = [box, size];
  const share = (value, whole) => `${(100 * value) / whole}%`;
  Object.assign(target.style, {
    left: share(left, width), top: share(top, height), width: share(right - left, width), height: share(bottom - top, height),
  });
}
