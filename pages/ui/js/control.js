// <flop-control>: a labeled text box, with a slider if it has steps. Its styles are in controls.css.
import { editQueue } from "./edit_queue.js";
import { Slider } from "./slider.js";

const BOX = `
  <span class="name"><label></label><span class="help" tabindex="0" role="note"></span></span>
  <input type="text" role="textbox" autocomplete="off" spellcheck="false">`;
const TRACK = `<div class="track"><div class="rail"><div class="thumb"></div></div></div>`;
// A press on the thumb that moves less than this is a click, and must not snap a typed value.
const DRAG_THRESHOLD_PX = 3;

// Text that is still being typed when the page is reloaded is committed after the reload.
const UNSENT_KEY = "flopsheet.typing";
let unsent = JSON.parse(sessionStorage.getItem(UNSENT_KEY));
sessionStorage.removeItem(UNSENT_KEY);
if (unsent?.address !== location.href) unsent = null;
addEventListener("pagehide", () => {
  const { typing, data, input } = document.activeElement?.closest("flop-control") ?? {};
  if (!typing) return;
  sessionStorage.setItem(
    UNSENT_KEY,
    JSON.stringify({ address: location.href, key: data.key, text: input.value }),
  );
});

class BoxWithSlider extends Slider {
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
    this.classList.toggle("unlabeled", data.hide_label);
    if (unsent?.key === data.key && editQueue.send) {
      editQueue.add(data.key, unsent.text);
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

  /** Rejected text is sent again, since another edit may have made it valid. */
  enter() {
    this.typing ||= this.data.refused !== null;
    this.commit();
  }

  escape() {
    if (this.data.refused !== null) editQueue.add(this.data.key, null);
    this.stopTyping();
  }

  commit() {
    if (this.typing) editQueue.add(this.data.key, this.input.value);
    this.stopTyping();
  }

  stopTyping() {
    this.typing = false;
    this.draw();
  }

  draw() {
    const { key, text, refused, assumed, steps } = this.data;
    if (steps) {
      this.updateAria();
      this.style.setProperty("--position", this.position / (steps.length - 1));
    }
    if (this.typing) return;
    // Python's text is stale until it has acknowledged the visitor's edit.
    const localText = steps?.[this.dragIndex]?.[1] ?? editQueue.pending(key)?.text;
    const [shown, isAcknowledged] = [localText ?? refused ?? text, typeof localText !== "string"];
    if (this.input.value !== shown) this.input.value = shown;
    this.input.setAttribute("aria-invalid", isAcknowledged && refused !== null);
    this.input.classList.toggle("assumed", isAcknowledged && refused === null && assumed);
  }

  /** Returns a function from a pointer event to a step index, for the drag that begins with `start`. */
  pointerMapper(start) {
    const { left, width } = this.querySelector(".rail").getBoundingClientRect();
    const last = this.data.steps.length - 1;
    const onThumb = start.target === this.thumb;
    const offset = onThumb ? start.clientX - left - (width * this.position) / last : 0;
    return ({ clientX }) => {
      if (onThumb && this.dragIndex === undefined && Math.abs(clientX - start.clientX) < DRAG_THRESHOLD_PX)
        return;
      return (last * (clientX - offset - left)) / width;
    };
  }
}

customElements.define("flop-control", BoxWithSlider);
