// Makes sure that a click acts on what the visitor saw and typed.
import { editQueue } from "./edit_queue.js";

/** Streamlit writes a widget's key into its container's class. */
const widgetKey = (button) =>
  button?.closest("[data-testid=stElementContainer]")?.className.match(/st-key-\S+/)?.[0];

function stop(event) {
  event.preventDefault();
  event.stopPropagation();
}

let lastKey;

function onClick(event) {
  const key = widgetKey(event.target.closest?.("button"));
  // The first click of a double click may have moved another button under the pointer.
  if (event.detail > 1 && key && key !== lastKey) return stop(event);
  lastKey = key;
  if (!event.target.closest?.("[data-testid=stDownloadButton]")) return editQueue.noteOutsideEvent(event);
  // A download is built from the last page that Python drew, without a rerun. So wait for pending edits.
  editQueue.sync();
  if (editQueue.unacknowledged.length) {
    stop(event);
    editQueue.whenAcknowledged(() => document.querySelector(`.${key} button`)?.click());
  }
}

addEventListener("click", onClick, { capture: true });

/** A select box discards a new name unless Enter is pressed. Keep it on a click elsewhere, as our boxes do. */
function acceptNewOption({ target }) {
  const options = document.querySelectorAll("[role=listbox] [role=option]");
  const isNew = options.length === 1 && options[0].textContent.startsWith("Add: ");
  if (isNew && !target.closest?.("[role=listbox], [role=combobox]")) options[0].click();
}

addEventListener("pointerdown", acceptNewOption, { capture: true });
