// Has Plotly draw a chart's traces anew, and leave its axes alone.

const AT_ONCE = { mode: "immediate", transition: { duration: 0 }, frame: { duration: 0, redraw: false } };

function overwrite(target, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value?.constructor === Object && target[name]) overwrite(target[name], value);
    else target[name] = value;
  }
}

/** The last steps of Plotly.animate. Its others work out every default again, which is half of a frame. */
function redraw(plot, traces) {
  plot.calcdata = plot._fullData.map((trace, index) => {
    overwrite(plot.data[index], traces[index]);
    overwrite(trace, { ...traces[index], _length: traces[index].x.length });
    const points = trace._module.calc(plot, trace);
    Object.assign(points[0], { trace, t: {} });
    return points;
  });
  plot._fullLayout._basePlotModules[0].plot(plot, [...traces.keys()], { duration: 0 });
}

export function moveTraces(plot, traces) {
  try {
    redraw(plot, structuredClone(traces));
  } catch {
    // Those steps are private, so another Plotly may take the slow way. With no window.Plotly, charts move on release.
    window.Plotly?.animate(plot, { data: structuredClone(traces) }, AT_ONCE).catch(() => {});
  }
}
