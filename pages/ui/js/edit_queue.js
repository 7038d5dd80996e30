// The queue of edits for Python. Each is resent with every rerun until a receipt acknowledges it.
// The other end is pages/ui/events.py.

class EditQueue extends EventTarget {
  unacknowledged = [];
  // Starts from the clock, so that numbers keep rising across a reload.
  number = Date.now();

  add(key, text) {
    this.unacknowledged.push({ number: ++this.number, key, text });
    this.post();
  }

  post() {
    this.addressedTo = this.visit;
    this.send({ visit: this.visit, edits: this.unacknowledged });
  }

  /** Streamlit's own widgets bypass this queue, so any event outside our controls may have changed the state. */
  noteOutsideEvent({ target, key }) {
    if (key !== "Tab" && !target.closest?.("flop-control, flop-handle")) this.hasOutsideEvent = true;
  }

  /** After such an event, sends an empty edit. Its receipt also covers everything that was done before it. */
  sync() {
    if (this.hasOutsideEvent) this.add("", null);
    this.hasOutsideEvent = false;
  }

  /** Returns the control's latest unacknowledged edit. */
  pending(key) {
    return this.unacknowledged.findLast((edit) => edit.key === key);
  }

  /** Calls back once every edit is acknowledged. */
  whenAcknowledged(callback) {
    if (!this.unacknowledged.length) return callback();
    // The timeout waits for the redraw that comes with the receipt.
    this.addEventListener("receipt", () => setTimeout(() => this.whenAcknowledged(callback)), { once: true });
  }

  receive(receipt) {
    const { visit, last_edit, path } = receipt;
    this.visit = visit;
    this.drawnPath = path;
    this.unacknowledged = this.unacknowledged.filter((edit) => edit.number > last_edit);
    // A restarted server ignores edits that were addressed to the previous visit.
    if (this.unacknowledged.length && this.addressedTo !== visit) this.post();
    this.dispatchEvent(new CustomEvent("receipt", { detail: receipt }));
  }
}

export const editQueue = new EditQueue();

for (const type of ["keydown", "change", "popstate"]) {
  addEventListener(type, (event) => editQueue.noteOutsideEvent(event), { capture: true });
}

customElements.define(
  "flop-receipt",
  class extends HTMLElement {
    update(receipt) {
      editQueue.receive(receipt);
    }
  },
);
