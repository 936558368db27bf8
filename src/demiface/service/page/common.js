"use strict";
// The scripts of this folder are joined into one, in the order that app.py gives.
const byId = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
/** The token, the open tab, and what the service says of itself at sign-in. */
const session = { token: null, tab: null };

/** Strings among the children become text nodes, so a name is never read as markup. False ones are left out. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Runs what a person asked for, once at a time for each control, and shows what goes wrong. */
async function act(control, action) {
  if (control.getAttribute("aria-disabled") === "true") return;
  // Not `disabled`, which would take the keyboard's focus away.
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

function showTrouble(text) {
  byId("trouble").textContent = byId("person-trouble").textContent = "";
  byId(byId("person").open ? "person-trouble" : "trouble").textContent = text;
}

function button(text, action, properties = {}) {
  const made = element("button", { type: "button", ...properties }, text);
  made.addEventListener("click", () => act(made, action));
  return made;
}

// The second click of a double click, or a held key, would press whatever has moved into that place.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);

/** A screen reader speaks every change, also to the same words. */
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** Gives a function that runs the jobs given to it in order, at most so many at once. */
function lanes(most) {
  const waiting = [];
  let free = most;
  return async (job) => {
    if (free) free -= 1;
    else await new Promise((start) => waiting.push(start));
    try {
      return await job();
    } finally {
      if (waiting.length) waiting.shift()();
      else free += 1;
    }
  };
}

/** Calls `search` when the typing pauses, and `show` with its answer unless more was typed meanwhile. */
function onTyping(inputs, search, show) {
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

/** Asks before something that cannot be undone. The safe answer has the focus. */
async function confirmed(title, text, yes, ...shown) {
  const dialog = element("dialog", { className: "card asking" }, element("form", { method: "dialog" },
    element("h2", { dir: "auto" }, title),
    element("div", { className: "compared" }, ...shown),
    element("p", {}, `${text} This cannot be undone.`),
    element("div", { className: "buttons end" },
      element("button", { autofocus: true }, "Cancel"),
      element("button", { value: "yes", className: "grave" }, yes))));
  dialog.setAttribute("aria-label", title);
  byId("desk").append(dialog);
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed));
  dialog.remove();
  return dialog.returnValue === "yes";
}

/** Sets an element on a face's box, within a parent that shows a picture of this size. */
function placeOn(target, [left, top, right, bottom], [width, height]) {
  const share = (value, whole) => `${(100 * value) / whole}%`;
  Object.assign(target.style, {
    left: share(left, width), top: share(top, height), width: share(right - left, width), height: share(bottom - top, height),
  });
}
