// <flop-handle>: a vertical slider on top of a chart. Python gives its height at every step.
import { clamp, Slider } from "./slider.js";

class ChartSlider extends Slider {
  update(data) {
    this.data = data;
    if (!this.thumb) {
      const thumb = this.appendChild(document.createElement("div"));
      thumb.setAttribute("aria-orientation", "vertical");
      this.attach(thumb, thumb);
    }
    this.draw();
  }

  /** In pixels from the chart's top. Heights continue past the chart's edges, so that a drag can too. */
  get top() {
    return this.data.tops[this.previewIndex] ?? this.data.top;
  }

  draw() {
    const { left, highest, lowest } = this.data;
    this.updateAria();
    Object.assign(this.thumb.style, { left, top: `${clamp(this.top, highest, lowest)}px` });
  }

  pointerMapper(start) {
    const [{ tops }, from] = [this.data, this.top];
    return ({ clientY }) => {
      if (this.dragIndex === undefined && clientY === start.clientY) return;
      const distances = tops.map((top) => Math.abs(top - (from + clientY - start.clientY)));
      return distances.indexOf(Math.min(...distances));
    };
  }
}

customElements.define("flop-handle", ChartSlider);
