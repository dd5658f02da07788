// Every piece of text reaches the document through these, as a text node and never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page lacks ${selector}.`);
  return element;
}

/** Keeps a right-to-left name from reordering the words around it. @param {string} name */
export const isolated = (name) => make("bdi", "", name);

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, ".");

/** @param {unknown} error */
export function errorNote(error) {
  const note = make("p", "error", sentence(error instanceof Error ? error.message : String(error)));
  note.role = "alert";
  return note;
}

/** @param {string} className @param {string} text @param {() => unknown} onClick */
export function makeButton(className, text, onClick) {
  const button = make("button", className, text);
  button.type = "button";
  button.onclick = onClick;
  return button;
}

/** Returns a field's value, trimmed. @param {HTMLFormElement} form @param {string} name */
export const getValue = (form, name) => String(new FormData(form).get(name) ?? "").trim();

/** @param {number} seconds */
export function formatTime(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** @param {string} timestamp */
export const formatDate = (timestamp) => new Date(timestamp).toLocaleDateString(undefined, { dateStyle: "medium" });

const statusTimeoutMilliseconds = 8000;

/** Shows a message at the bottom of the viewport, wherever the page is scrolled to. @param {HTMLElement} message */
export function showStatus(message) {
  find(document, "#status", HTMLElement).replaceChildren(message);
  setTimeout(() => message.remove(), statusTimeoutMilliseconds);
}
