// Milliseconds from the next key press to the first frame in which a figure has changed.
() => {
  const figures = () =>
    [...document.querySelectorAll("[data-figure], [data-testid=stMetric]")]
      .map((each) => each.textContent)
      .join();
  const before = figures();
  window.timing = new Promise((resolve) => {
    const watch = (event) => {
      const waited = performance.now() - event.timeStamp;
      if (figures() !== before || waited > 1500) resolve(waited);
      else requestAnimationFrame(() => watch(event));
    };
    document.addEventListener("keydown", (event) => requestAnimationFrame(() => watch(event)), {
      once: true,
      capture: true,
    });
  });
};
