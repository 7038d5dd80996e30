// Keeps a text for Python across a reload or a restart of the server. It stays in this tab, and in no link.
import { outbox } from "./edits.js";

// By key: the visit that was last met, and whether it was handed anything.
const met = new Map();

class Keeper extends HTMLElement {
  update(data) {
    this.data = data;
    this.sync();
  }

  connectedCallback() {
    outbox.addEventListener("receipt", this.sync);
  }

  disconnectedCallback() {
    outbox.removeEventListener("receipt", this.sync);
  }

  /** A visit gets what was kept first, and only once it has answered is its own text stored. */
  sync = () => {
    if (!outbox.send || this.data?.visit !== outbox.visit) return;
    const { key, visit, text, has } = this.data;
    const kept = sessionStorage.getItem(`flopsheet.${key}`);
    if (met.get(key)?.visit !== visit) {
      met.set(key, { visit, handed: Boolean(kept) });
      if (kept) outbox.add(key, kept);
    }
    if (has || !met.get(key).handed) sessionStorage.setItem(`flopsheet.${key}`, text);
  };
}

customElements.define("flop-keeper", Keeper);
