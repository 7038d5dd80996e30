// Moves a held slider once a frame, and counts the frames in which the figures and the chart both changed.
(thumb, [across, up]) =>
  new Promise((resolve) => {
    const figures = () => document.querySelector("[data-slot=figures]").textContent;
    const chart = () => document.querySelector(".js-plotly-plot :is(.barlayer, .scatterlayer)").innerHTML;
    const { x, y, width, height } = thumb.getBoundingClientRect();
    let [frame, redraws, last, start] = [0, 0, [figures(), chart()], performance.now()];
    const step = () => {
      const now = [figures(), chart()];
      redraws += now.every((part, place) => part !== last[place]);
      last = now;
      if (++frame > 240) return resolve((1000 * redraws) / (performance.now() - start));
      const away = Math.abs(((frame + 12) % 16) - 8) - 4;
      const at = { clientX: x + width / 2 + across * away, clientY: y + height / 2 - up * away };
      thumb.dispatchEvent(new PointerEvent("pointermove", { ...at, bubbles: true }));
      requestAnimationFrame(step);
    };
    step();
  });
