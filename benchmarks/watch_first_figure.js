// Milliseconds from the start of a visit until a figure has been painted.
window.timing = new Promise((resolve) => {
  const watch = () => {
    const figure = document.querySelector("[data-figure], [data-testid=stMetricValue]");
    if (figure?.offsetHeight) setTimeout(() => resolve(performance.now()));
    else requestAnimationFrame(watch);
  };
  watch();
});
