import * as api from "./api.js";
import { counted, errorNote, find, formatDate, getValue, isolated, make, makeButton, showStatus } from "./dom.js";
import { editSpeaker } from "./editor.js";
import { renderFindings } from "./evidence.js";
import { resetOutcome, runTask } from "./task.js";

const form = find(document, "#speakers", HTMLFormElement);
const outdatedBox = find(form, "[name=outdated]", HTMLInputElement);
const roster = find(form, ".roster", HTMLElement);
const moreButton = find(form, "[name=more]", HTMLButtonElement);
const dialog = find(document, "#delete", HTMLDialogElement);

let listController = new AbortController();

/** Shows the first speakers, or adds those after a name. */
export async function showSpeakers(after = "") {
  listController.abort();
  const { signal } = (listController = new AbortController());
  const filters = { search: getValue(form, "search"), group: getValue(form, "group"), outdated: outdatedBox.checked };
  try {
    const [{ speakers, next }, { models }] = await Promise.all([
      api.listSpeakers({ ...filters, after }, signal),
      api.listModels(),
    ]);
    if (signal.aborted) return;
    if (!after) roster.replaceChildren();
    const rows = speakers.map(renderRow);
    roster.append(...rows);
    if (after) rows[0]?.querySelector("button")?.focus();
    moreButton.hidden = !next;
    moreButton.onclick = () => showSpeakers(next);
    const outdatedCount = models.reduce((count, model) => count + (model.current ? 0 : model.speakers), 0);
    find(form, ".outdated", HTMLElement).hidden = outdatedCount === 0 && !outdatedBox.checked;
    find(form, ".outdated span", HTMLElement).textContent = counted(outdatedCount, "speaker");
    const isFiltered = Object.values(filters).some(Boolean);
    const nobody = isFiltered ? "Nobody matches." : "Nobody is enrolled yet. Add the first speaker under Enrol.";
    if (!after) resetOutcome(form, ...(roster.firstChild ? [] : [make("p", "card", nobody)]));
  } catch (error) {
    if (signal.aborted) return;
    if (after) showStatus(errorNote(error));
    else resetOutcome(form, errorNote(error));
  }
}

/** @param {api.Speaker} speaker @returns {HTMLElement} */
function renderRow(speaker) {
  const { speaker: name, clips, speech_seconds: speech, updated, groups = [] } = speaker;
  const facts = make("small", "", `${counted(clips, "clip")} · ${Math.round(speech)} s · ${formatDate(updated)}`);
  for (const group of groups) facts.append(" · ", isolated(group));
  if (speaker.outdated) facts.append(" · ", make("span", "advice", "earlier model"));
  const editButton = makeButton("edit", "Edit", async () => {
    const replacement = renderRow(await editSpeaker(speaker));
    row.replaceWith(replacement);
    replacement.querySelector("button")?.focus({ preventScroll: true });
  });
  const deleteButton = makeButton("danger", "Delete", () => askToDelete(name, row));
  editButton.ariaLabel = `Edit ${name}`;
  deleteButton.ariaLabel = `Delete ${name}`;
  const row = make("li", "", make("div", "", isolated(name), facts), editButton, deleteButton);
  return row;
}

/**
 * A failure stays in the dialog, and a success removes only the row, so the list keeps its position.
 * @param {string} name @param {HTMLElement} row
 */
function askToDelete(name, row) {
  const notes = find(dialog, ".notes", HTMLElement);
  notes.replaceChildren();
  find(dialog, "bdi", HTMLElement).textContent = name;
  find(dialog, "[value=keep]", HTMLButtonElement).onclick = () => dialog.close();
  find(dialog, "[value=delete]", HTMLButtonElement).onclick = async () => {
    try {
      await api.deleteSpeaker(name);
    } catch (error) {
      if (!api.isProblem(error, "not-enrolled")) {
        return dialog.open ? notes.replaceChildren(errorNote(error)) : showStatus(errorNote(error));
      }
    }
    dialog.close();
    const neighbor = (row.nextElementSibling ?? row.previousElementSibling)?.querySelector("button");
    row.remove();
    (neighbor ?? find(form, "h2", HTMLElement)).focus({ preventScroll: true });
    showStatus(make("p", "card", "Deleted ", isolated(name), "."));
  };
  dialog.showModal();
}

find(form, "[name=audit]", HTMLButtonElement).onclick = () =>
  runTask(form, async (signal) => [renderFindings(await api.audit(getValue(form, "group"), signal))]);
form.oninput = () => showSpeakers();
form.onsubmit = (event) => event.preventDefault();
