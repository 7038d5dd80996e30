// A slider that stands on a chart and moves up and down. Python gives its height at every step.
import { clamp, Thumb } from "./thumb.js";

class Handle extends Thumb {
  update(data) {
    this.data = data;
    if (!this.thumb) {
      const thumb = this.appendChild(document.createElement("div"));
      thumb.setAttribute("aria-orientation", "vertical");
      this.attach(thumb, thumb);
    }
    this.draw();
  }

  /** In pixels from the chart's top. Heights go on past its edges, so that a drag can too. */
  get top() {
    return this.data.tops[this.ahead] ?? this.data.top;
  }

  draw() {
    const { left, highest, lowest } = this.data;
    this.describe();
    Object.assign(this.thumb.style, { left, top: `${clamp(this.top, highest, lowest)}px` });
  }

  placeFinder(start) {
    const [{ tops }, from] = [this.data, this.top];
    return ({ clientY }) => {
      if (this.held === undefined && clientY === start.clientY) return;
      const gaps = tops.map((top) => Math.abs(top - (from + clientY - start.clientY)));
      return gaps.indexOf(Math.min(...gaps));
    };
  }
}

customElements.define("flop-handle", Handle);
