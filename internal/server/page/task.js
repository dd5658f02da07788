import { getClipInputs } from "./clip.js";
import { errorNote, find, make, makeButton } from "./dom.js";

/** @typedef {(signal: AbortSignal) => Promise<Node[]>} Task */

/** The running task of each form. @type {WeakMap<HTMLFormElement, AbortController>} */
const controllers = new WeakMap();

/** Aborts a form's task, and replaces its outcome. @param {HTMLFormElement} form @param {...Node} nodes */
export function resetOutcome(form, ...nodes) {
  controllers.get(form)?.abort();
  controllers.delete(form);
  form.ariaBusy = "false";
  find(form, ".outcome", HTMLElement).replaceChildren(...nodes);
}

/**
 * Runs a form's task, and shows what that returns or throws, unless it has been aborted by then.
 * @param {HTMLFormElement} form @param {Task} task
 */
export async function runTask(form, task) {
  if (controllers.has(form)) return;
  for (const input of getClipInputs(form)) input.stop(); // This may fire "clipchange", so it precedes the controller.
  const cancel = makeButton("cancel", "Cancel", () => {
    resetOutcome(form, make("p", "", form.dataset.cancelled ?? "Cancelled."));
    form.querySelector("button.primary")?.scrollIntoView({ block: "nearest" });
  });
  resetOutcome(form, make("p", "hint", "Working…"), cancel);
  const controller = new AbortController();
  controllers.set(form, controller);
  form.ariaBusy = "true";
  const nodes = await task(controller.signal).catch((error) => [errorNote(error)]);
  if (controller.signal.aborted) return;
  resetOutcome(form, ...nodes);
  find(form, ".outcome", HTMLElement).scrollIntoView({ block: "nearest" });
}

/** Makes a form run a task, whose outcome lasts only until an input changes. @param {string} id @param {Task} task */
export function bindForm(id, task) {
  const form = find(document, `#${id}`, HTMLFormElement);
  form.onsubmit = (event) => {
    event.preventDefault();
    void runTask(form, task);
  };
  for (const type of ["input", "clipchange"]) form.addEventListener(type, () => resetOutcome(form));
  return form;
}
