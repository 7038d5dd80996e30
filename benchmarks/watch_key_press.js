// Milliseconds from the next key press until the figures, and every chart, have changed in the document.
() => {
  const figures = () => [...document.querySelectorAll('[data-testid=stMetric]')].map((each) => each.textContent).join();
  const plots = () => [...document.querySelectorAll('.js-plotly-plot')].map((plot) =>
    [...plot.querySelectorAll('.main-svg text, .main-svg path')].map((mark) => mark.textContent + mark.getAttribute('d')).join());
  const dragged = () => [...document.querySelectorAll('.st-key-exponent *')].flatMap((each) => each.shadowRoot?.textContent ?? []);
  const charts = () => [...plots(), ...dragged()];
  const [oldFigures, oldCharts] = [figures(), charts()];
  window.timing = new Promise((resolve) => document.addEventListener('keydown', (event) => {
    const times = {};
    const look = () => {
      const now = performance.now() - event.timeStamp;
      if (figures() !== oldFigures) times.figures ??= now;
      if (oldCharts.length && charts().every((chart, place) => chart && chart !== oldCharts[place])) times.charts ??= now;
      if (now > 1500 || (times.figures && (times.charts || !oldCharts.length))) resolve(times);
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  }, { once: true, capture: true }));
}
