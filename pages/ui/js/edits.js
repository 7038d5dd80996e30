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

  /** Streamlit's own widgets report past us, so any act outside our controls may have changed the sheet. */
  suspect({ target, key }) {
    if (key !== "Tab" && !target.closest?.("flop-control, flop-handle")) this.unsure = true;
  }

  /** Sends an edit of nothing. Once that is answered, so is all that was done before it. */
  check() {
    if (this.unsure) this.add("", null);
    this.unsure = false;
  }

  /** The latest unanswered edit of this control. */
  pending(key) {
    return this.unanswered.findLast((edit) => edit.key === key);
  }

  whenAnswered(then) {
    if (!this.unanswered.length) return then();
    // After the redraw that the receipt came with.
    this.addEventListener("receipt", () => setTimeout(() => this.whenAnswered(then)), { once: true });
  }

  receive(receipt) {
    const { visit, answered, path } = receipt;
    this.visit = visit;
    this.drawnPath = path;
    this.unanswered = this.unanswered.filter((edit) => edit.number > answered);
    // A restarted server ignores what was addressed to the one before it.
    if (this.unanswered.length && this.addressedTo !== visit) this.post();
    this.dispatchEvent(new CustomEvent("receipt", { detail: receipt }));
  }
}

export const outbox = new Outbox();

for (const type of ["keydown", "change", "popstate"]) {
  addEventListener(type, (event) => outbox.suspect(event), { capture: true });
}

customElements.define(
  "flop-receipt",
  class extends HTMLElement {
    update(receipt) {
      outbox.receive(receipt);
    }
  },
);
