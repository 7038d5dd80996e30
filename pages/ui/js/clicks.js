// Makes a click act on what the visitor saw and typed.
import { outbox } from "./edits.js";

/** Streamlit writes a widget's key into its container's class. */
const keyOf = (button) =>
  button?.closest("[data-testid=stElementContainer]")?.className.match(/st-key-\S+/)?.[0];

function stop(event) {
  event.preventDefault();
  event.stopPropagation();
}

let lastKey;

function onClick(event) {
  const key = keyOf(event.target.closest?.("button"));
  // The first half of a double click may have put another button under the pointer.
  if (event.detail > 1 && key && key !== lastKey) return stop(event);
  lastKey = key;
  if (!event.target.closest?.("[data-testid=stDownloadButton]")) return outbox.suspect(event);
  // A file is made from the page as Python last drew it, with no rerun.
  outbox.check();
  if (outbox.unanswered.length) {
    stop(event);
    outbox.whenAnswered(() => document.querySelector(`.${key} button`)?.click());
  }
}

addEventListener("click", onClick, { capture: true });

/** A chooser forgets a new name that is left without Enter, where our boxes would keep it. */
function keepNewName({ target }) {
  const options = document.querySelectorAll("[role=listbox] [role=option]");
  const isNew = options.length === 1 && options[0].textContent.startsWith("Add: ");
  if (isNew && !target.closest?.("[role=listbox], [role=combobox]")) options[0].click();
}

addEventListener("pointerdown", keepNewName, { capture: true });
