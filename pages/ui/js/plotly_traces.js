// Redraws a Plotly chart's traces without changing its axes.

const NO_ANIMATION = {
  mode: "immediate",
  transition: { duration: 0 },
  frame: { duration: 0, redraw: false },
};

function overwrite(target, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value?.constructor === Object && target[name]) overwrite(target[name], value);
    else target[name] = value;
  }
}

/** Runs only the last steps of Plotly.animate. The others recompute every default, which takes half of a frame. */
function redraw(plot, traces) {
  plot.calcdata = plot._fullData.map((trace, index) => {
    overwrite(plot.data[index], traces[index]);
    overwrite(trace, { ...traces[index], _length: traces[index].x.length });
    const points = trace._module.calc(plot, trace);
    Object.assign(points[0], { trace, t: {} });
    return points;
  });
  // Bars are placed, and colored, in steps of their own.
  const bars = plot._fullData.find((trace) => trace.type === "bar")?._module;
  bars?.crossTraceCalc(plot, plot._fullLayout._plots.xy);
  plot._fullLayout._basePlotModules[0].plot(plot, [...traces.keys()], { duration: 0 });
  bars?.style(plot);
}

export function moveTraces(plot, traces) {
  try {
    redraw(plot, structuredClone(traces));
  } catch {
    // Those steps are private, so fall back to the public API. Without window.Plotly, charts update on release.
    window.Plotly?.animate(plot, { data: structuredClone(traces) }, NO_ANIMATION).catch(() => {});
  }
}
