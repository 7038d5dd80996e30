// A labelled box, with a slider if it has steps. Its look is in controls.css.
import { outbox } from "./edits.js";
import { Thumb } from "./thumb.js";

const BOX = `
  <span class="name"><label></label><span class="help" tabindex="0" role="note"></span></span>
  <input type="text" role="textbox" autocomplete="off" spellcheck="false">`;
const TRACK = `<div class="track"><div class="rail"><div class="thumb"></div></div></div>`;
// A press on the thumb that moves less than this is a click, and must not snap a typed value.
const SLOP_PX = 3;

// Text that is still being typed when the page is reloaded counts as if its box had been left.
const UNSENT = "flopsheet.typing";
let unsent = JSON.parse(sessionStorage.getItem(UNSENT));
sessionStorage.removeItem(UNSENT);
if (unsent?.address !== location.href) unsent = null;
addEventListener("pagehide", () => {
  const { typing, data, input } = document.activeElement?.closest("flop-control") ?? {};
  if (!typing) return;
  sessionStorage.setItem(
    UNSENT,
    JSON.stringify({ address: location.href, key: data.key, text: input.value }),
  );
});

class Control extends Thumb {
  update(data) {
    this.data = data;
    if (!this.input) this.build();
    const [label, help] = this.querySelector(".name").children;
    label.textContent = data.label;
    help.hidden = !data.help;
    help.setAttribute("aria-label", data.help);
    this.input.setAttribute("aria-label", data.label);
    this.input.placeholder = data.placeholder ?? "";
    this.classList.toggle("inline", data.inline);
    this.classList.toggle("unlabelled", data.hide_label);
    if (unsent?.key === data.key && outbox.send) {
      outbox.add(data.key, unsent.text);
      unsent = null;
    }
    this.draw();
  }

  build() {
    this.innerHTML = BOX + (this.data.steps ? TRACK : "");
    this.input = this.querySelector("input");
    this.querySelector("label").onclick = () => this.input.focus();
    this.input.oninput = () => {
      this.typing = true;
      this.input.classList.remove("assumed");
    };
    this.input.onblur = () => this.commit();
    this.input.onkeydown = (event) => {
      if (event.key === "Enter" && !event.isComposing) this.enter();
      if (event.key === "Escape") this.escape();
    };
    if (this.data.steps) this.attach(this.querySelector(".track"), this.querySelector(".thumb"));
  }

  disconnectedCallback() {
    this.commit();
    super.disconnectedCallback();
  }

  /** Refused text is sent again, since another edit may have made it right. */
  enter() {
    this.typing ||= this.data.refused !== null;
    this.commit();
  }

  escape() {
    if (this.data.refused !== null) outbox.add(this.data.key, null);
    this.stopTyping();
  }

  commit() {
    if (this.typing) outbox.add(this.data.key, this.input.value);
    this.stopTyping();
  }

  stopTyping() {
    this.typing = false;
    this.draw();
  }

  draw() {
    const { key, text, refused, assumed, steps } = this.data;
    if (steps) {
      this.describe();
      this.style.setProperty("--along", this.place / (steps.length - 1));
    }
    if (this.typing) return;
    // Python's text is stale until it has answered what the visitor did.
    const own = steps?.[this.held]?.[1] ?? outbox.pending(key)?.text;
    const [shown, answered] = [own ?? refused ?? text, typeof own !== "string"];
    if (this.input.value !== shown) this.input.value = shown;
    this.input.setAttribute("aria-invalid", answered && refused !== null);
    this.input.classList.toggle("assumed", answered && refused === null && assumed);
  }

  placeFinder(start) {
    const { left, width } = this.querySelector(".rail").getBoundingClientRect();
    const last = this.data.steps.length - 1;
    const onThumb = start.target === this.thumb;
    const offset = onThumb ? start.clientX - left - (width * this.place) / last : 0;
    return ({ clientX }) => {
      if (onThumb && this.held === undefined && Math.abs(clientX - start.clientX) < SLOP_PX) return;
      return (last * (clientX - offset - left)) / width;
    };
  }
}

customElements.define("flop-control", Control);
