// What every slider does, whatever its shape: it moves by pointer and key, and tells Python when let go.
import { outbox } from "./edits.js";
import { follow, prepare } from "./stage.js";

const KEY_STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 10, PageDown: -10 };
// Key presses this close together are one edit, and one step for Back.
const KEY_PAUSE_MS = 200;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** A subclass builds its DOM, calls `attach`, and gives `draw()` and `placeFinder(event)`. */
export class Thumb extends HTMLElement {
  connectedCallback() {
    outbox.addEventListener("receipt", this);
  }

  disconnectedCallback() {
    outbox.removeEventListener("receipt", this);
    this.release();
  }

  handleEvent() {
    this.draw();
    if (this.thumb?.matches(":focus") || this.surface?.matches(":hover")) prepare(this);
  }

  /** The step that the visitor has chosen, while Python has yet to draw it. */
  get ahead() {
    if (this.held !== undefined) return this.held;
    const sent = outbox.pending(this.data.key)?.text;
    const place = this.data.steps.findIndex(([, text]) => text === sent);
    return place < 0 ? undefined : place;
  }

  get place() {
    return this.ahead ?? this.data.place;
  }

  attach(surface, thumb) {
    Object.assign(this, { surface, thumb });
    thumb.tabIndex = 0;
    thumb.setAttribute("role", "slider");
    surface.onpointerenter = thumb.onfocus = () => prepare(this);
    surface.onpointerdown = (event) => this.grab(event);
    surface.onpointermove = (event) => this.placeAt && this.move(this.placeAt(event));
    surface.onpointerup = thumb.onblur = () => this.release();
    surface.onpointercancel = () => this.cancel();
    thumb.onkeydown = (event) => this.press(event);
    thumb.onkeyup = () => this.releaseSoon();
  }

  /** For screen readers. */
  describe() {
    const { steps, label, value, text } = this.data;
    const [now, words] = steps[this.ahead] ?? [value, text];
    const [min, max] = [Math.min(steps[0][0], now), Math.max(steps.at(-1)[0], now)];
    const aria = { label, valuenow: now, valuetext: words, valuemin: min, valuemax: max };
    for (const [name, each] of Object.entries(aria)) this.thumb.setAttribute(`aria-${name}`, each);
  }

  grab(event) {
    if (event.button) return;
    event.preventDefault();
    this.thumb.focus({ preventScroll: true, focusVisible: false });
    this.surface.setPointerCapture(event.pointerId);
    clearTimeout(this.timer);
    this.classList.add("held");
    this.placeAt = this.placeFinder(event);
    this.move(this.placeAt(event));
  }

  press(event) {
    if (event.key === "Escape") return this.cancel();
    const by = { ...KEY_STEPS, Home: -Infinity, End: Infinity }[event.key];
    if (!by || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    clearTimeout(this.timer);
    // A typed value may lie between two steps, or past the last.
    const { steps, value } = this.data;
    const now = steps[this.ahead]?.[0] ?? value;
    const next =
      by > 0 ? steps.findIndex(([step]) => step > now) : steps.findLastIndex(([step]) => step < now);
    if (next >= 0) this.move(next + by - Math.sign(by));
  }

  /** An undefined place leaves a typed value as it is. */
  move(place) {
    if (place === undefined) return;
    const step = clamp(Math.round(place), 0, this.data.steps.length - 1);
    if (step === this.held) return;
    this.held = step;
    this.draw();
    follow(this);
  }

  releaseSoon() {
    clearTimeout(this.timer);
    if (!this.placeAt) this.timer = setTimeout(() => this.release(), KEY_PAUSE_MS);
  }

  release() {
    if (this.held !== undefined) {
      const [, text] = this.data.steps[this.held];
      const before = outbox.pending(this.data.key)?.text ?? this.data.refused ?? this.data.text;
      if (text !== before) outbox.add(this.data.key, text);
    }
    this.cancel();
  }

  cancel() {
    clearTimeout(this.timer);
    this.held = this.placeAt = undefined;
    this.classList.remove("held");
    this.draw();
  }
}
