// Questions that must be answered before the work goes on.
import { act, button, byId, element } from "./elements.js";

/**
 * Each answer is its words, its style and its action. Gives what that action gives, or null after Cancel.
 * The dialog stays open if the action fails. Cancel has the focus, since it is the safe answer.
 */
export async function ask(title, shown, ...answers) {
  const buttons = answers.map(([words, className]) => element("button", { className }, words));
  const cancel = button("Cancel", () => dialog.close(), { autofocus: true });
  const form = element("form", {}, element("h2", { dir: "auto" }, title), ...shown,
    element("p", { className: "trouble", role: "alert" }), element("div", { className: "buttons end" }, cancel, ...buttons));
  const dialog = element("dialog", { className: "card asking", ariaLabel: title }, form);
  let [result, working] = [null, Promise.resolve()];
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (form.querySelector("[aria-disabled]")) return;
    const [, , action] = answers[buttons.findIndex((each) => each === event.submitter)];
    working = act(event.submitter, async () => {
      result = await action();
      dialog.close();
    });
  });
  byId("desk").append(dialog);
  dialog.showModal();
  // The focus on Cancel would scroll a long question out of view.
  dialog.scrollTop = 0;
  await new Promise((closed) => dialog.addEventListener("close", closed));
  // An action that is under way is not stopped by closing the dialog.
  await working;
  dialog.remove();
  return result;
}

/** Asks before something that cannot be undone. */
export function confirmed(title, text, yes, ...shown) {
  const body = [element("div", { className: "compared" }, ...shown), element("p", {}, `${text} This cannot be undone.`)];
  return ask(title, body, [yes, "grave", () => true]);
}
