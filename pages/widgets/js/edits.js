// Edits on their way to Python. Each is sent with every rerun until a receipt answers it.

class Outbox extends EventTarget {
  unanswered = [];
  // From the clock, so that numbers also rise across a reload.
  number = Date.now();

  add(key, text) {
    this.unanswered.push({ number: ++this.number, key, text });
    this.post();
  }

  post() {
    this.addressedTo = this.visit;
    this.send({ visit: this.visit, edits: this.unanswered });
  }

  /** The latest unanswered edit of this control. */
  pending(key) {
    return this.unanswered.findLast((edit) => edit.key === key);
  }

  receive({ visit, answered }) {
    this.visit = visit;
    this.unanswered = this.unanswered.filter((edit) => edit.number > answered);
    // A restarted server ignores what was addressed to the one before it.
    if (this.unanswered.length && this.addressedTo !== visit) this.post();
    this.dispatchEvent(new Event("receipt"));
  }
}

export const outbox = new Outbox();

customElements.define(
  "flop-receipt",
  class extends HTMLElement {
    update(receipt) {
      outbox.receive(receipt);
    }
  },
);
