import * as api from "./api.js";
import { errorNote, find, formatDate, getValue, isolated, make, makeButton } from "./dom.js";
import { formatScore } from "./evidence.js";

const dialog = find(document, "#edit", HTMLDialogElement);
const notes = find(dialog, ".notes", HTMLElement);
const renameForm = find(dialog, ".rename", HTMLFormElement);
const groupForm = find(dialog, ".add-group", HTMLFormElement);

/**
 * Opens the dialog for a speaker's name, groups and clips. Each change applies at once.
 * @param {api.Speaker} speaker
 * @returns {Promise<api.Speaker>} the speaker as they are when the dialog closes
 */
export async function editSpeaker(speaker) {
  let pending = Promise.resolve();

  /** Runs changes one at a time. @param {() => Promise<unknown>} change */
  const apply = (change) => (pending = pending.then(() => runChange(change)));

  /** Applies a change, and shows the speaker as the server then has them. @param {() => Promise<unknown>} change */
  async function runChange(change) {
    try {
      await change();
      const [{ speakers }, { clips }] = await Promise.all([
        api.listSpeakers({ prefix: speaker.speaker, limit: 1 }),
        api.listClips(speaker.speaker),
      ]);
      speaker = speakers[0];
      notes.replaceChildren();
      render(clips);
    } catch (error) {
      notes.replaceChildren(errorNote(error));
      notes.scrollIntoView({ block: "nearest" });
    }
  }

  /** @param {api.EnrolledClip[]} clips */
  function render(clips) {
    find(dialog, "h2 bdi", HTMLElement).textContent = speaker.speaker;
    const groupRows = (speaker.groups ?? []).map((group) => {
      const leave = makeButton("", "Remove", () => apply(() => api.setMember(speaker.speaker, group, false)));
      leave.ariaLabel = `Remove from ${group}`;
      return make("li", "", make("div", "", isolated(group)), leave);
    });
    find(dialog, ".groups", HTMLElement).replaceChildren(...groupRows);
    find(dialog, ".clips", HTMLElement).replaceChildren(...clips.map(renderClip));
  }

  /** The only clip has no score and no button, since the speaker would go with it. @param {api.EnrolledClip} clip */
  function renderClip({ clip, position, enrolled, speech_seconds: speech, llr }) {
    const facts = make("div", "", `Clip ${position} · ${Math.round(speech)} s · ${formatDate(enrolled)}`);
    if (llr === undefined) return make("li", "", facts);
    facts.append(make("small", llr < 0 ? "advice" : "", `Scores ${formatScore(llr)} against the others`));
    const button = makeButton("danger", "Delete", () => {
      button.textContent = "Delete for good";
      button.onclick = () => apply(() => api.deleteClip(speaker.speaker, clip));
    });
    return make("li", "", facts, button);
  }

  renameForm.onsubmit = (event) => {
    event.preventDefault();
    const newName = getValue(renameForm, "name").normalize();
    void apply(async () => {
      await api.renameSpeaker(speaker.speaker, newName);
      speaker = { ...speaker, speaker: newName };
    });
  };
  groupForm.onsubmit = (event) => {
    event.preventDefault();
    void apply(async () => {
      await api.setMember(speaker.speaker, getValue(groupForm, "group"), true);
      groupForm.reset();
    });
  };
  find(renameForm, "input", HTMLInputElement).value = speaker.speaker;
  find(dialog, "[value=close]", HTMLButtonElement).onclick = () => dialog.close();
  groupForm.reset();
  notes.replaceChildren();
  render([]);
  dialog.showModal();
  void apply(async () => {});
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  await pending;
  return speaker;
}
