// The base class of our sliders. They move by pointer and keyboard, and send an edit on release.
import { editQueue } from "./edit_queue.js";
import { prefetchFrames, startPreview } from "./preview.js";

const KEY_STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 10, PageDown: -10 };
// Key presses this close together are one edit, and one step for Back.
const KEY_PAUSE_MS = 200;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** A subclass builds its DOM, calls `attach`, and implements `draw()` and `pointerMapper(event)`. */
export class Slider extends HTMLElement {
  connectedCallback() {
    editQueue.addEventListener("receipt", this);
  }

  disconnectedCallback() {
    editQueue.removeEventListener("receipt", this);
    this.release();
  }

  handleEvent() {
    this.draw();
    if (this.thumb?.matches(":focus") || this.surface?.matches(":hover")) prefetchFrames(this);
  }

  /** The index of the step that the visitor has chosen and Python has not drawn yet, if any. */
  get previewIndex() {
    if (this.dragIndex !== undefined) return this.dragIndex;
    const sent = editQueue.pending(this.data.key)?.text;
    const position = this.data.steps.findIndex(([, text]) => text === sent);
    return position < 0 ? undefined : position;
  }

  get position() {
    return this.previewIndex ?? this.data.position;
  }

  attach(surface, thumb) {
    Object.assign(this, { surface, thumb });
    thumb.tabIndex = 0;
    thumb.setAttribute("role", "slider");
    surface.onpointerenter = thumb.onfocus = () => prefetchFrames(this);
    surface.onpointerdown = (event) => this.onPointerDown(event);
    surface.onpointermove = (event) => this.pointerToPosition && this.move(this.pointerToPosition(event));
    surface.onpointerup = thumb.onblur = () => this.release();
    surface.onpointercancel = () => this.cancel();
    thumb.onkeydown = (event) => this.onKeyDown(event);
    thumb.onkeyup = () => this.releaseSoon();
  }

  /** Updates the attributes for screen readers. */
  updateAria() {
    const { steps, label, value, text } = this.data;
    const [current, valueText] = steps[this.previewIndex] ?? [value, text];
    const [min, max] = [Math.min(steps[0][0], current), Math.max(steps.at(-1)[0], current)];
    const aria = { label, valuenow: current, valuetext: valueText, valuemin: min, valuemax: max };
    for (const [name, content] of Object.entries(aria)) this.thumb.setAttribute(`aria-${name}`, content);
  }

  onPointerDown(event) {
    if (event.button) return;
    event.preventDefault();
    this.thumb.focus({ preventScroll: true, focusVisible: false });
    this.surface.setPointerCapture(event.pointerId);
    clearTimeout(this.timer);
    this.classList.add("dragging");
    this.pointerToPosition = this.pointerMapper(event);
    this.move(this.pointerToPosition(event));
  }

  onKeyDown(event) {
    if (event.key === "Escape") return this.cancel();
    const delta = { ...KEY_STEPS, Home: -Infinity, End: Infinity }[event.key];
    if (!delta || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    clearTimeout(this.timer);
    // A typed value may lie between two steps, or past the last.
    const { steps, value } = this.data;
    const current = steps[this.previewIndex]?.[0] ?? value;
    const next =
      delta > 0
        ? steps.findIndex(([step]) => step > current)
        : steps.findLastIndex(([step]) => step < current);
    if (next >= 0) this.move(next + delta - Math.sign(delta));
  }

  /** Moves to the nearest step. An undefined position leaves a typed value unchanged. */
  move(position) {
    if (position === undefined) return;
    const step = clamp(Math.round(position), 0, this.data.steps.length - 1);
    if (step === this.dragIndex) return;
    this.dragIndex = step;
    this.draw();
    startPreview(this);
  }

  releaseSoon() {
    clearTimeout(this.timer);
    if (!this.pointerToPosition) this.timer = setTimeout(() => this.release(), KEY_PAUSE_MS);
  }

  release() {
    if (this.dragIndex !== undefined) {
      const [, text] = this.data.steps[this.dragIndex];
      const before = editQueue.pending(this.data.key)?.text ?? this.data.refused ?? this.data.text;
      if (text !== before) editQueue.add(this.data.key, text);
    }
    this.cancel();
  }

  cancel() {
    clearTimeout(this.timer);
    this.dragIndex = this.pointerToPosition = undefined;
    this.classList.remove("dragging");
    this.draw();
  }
}
