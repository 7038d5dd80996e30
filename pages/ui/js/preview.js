// While a slider is dragged, shows frames in place of the answer, metrics and charts, until Python redraws them.
import { editQueue } from "./edit_queue.js";
import { frameAt } from "./frames.js";
import { moveTraces } from "./plotly_traces.js";

/** For each element that shows a frame: the frame's content and the original content. */
const replacedElements = new Map();
let activeSlider;

const liveViewOnPage = () => document.querySelector("[data-app_state]")?.dataset;

function setContent(element, content) {
  if (typeof content === "string") element.innerHTML = content;
  else moveTraces(element, content);
}

/** Yields each element with the frame's stamp, its new content, and a function that returns its current content. */
function* frameTargets({ stamp, html, charts }) {
  for (const slot of document.querySelectorAll(`[data-slot][data-stamp="${stamp}"]`)) {
    yield [slot, html[slot.dataset.slot] ?? "", () => slot.innerHTML];
  }
  for (const plot of document.querySelectorAll(".js-plotly-plot")) {
    const meta = plot.layout?.meta;
    if (meta?.stamp === stamp) yield [plot, charts[meta.name], () => structuredClone(plot.data)];
  }
}

function showFrame(frame) {
  for (const [element, content, readContent] of frameTargets(frame)) {
    if (content === undefined || replacedElements.get(element)?.content === content) continue;
    if (!replacedElements.has(element)) {
      replacedElements.set(element, { stamp: frame.stamp, original: readContent() });
      element.toggleAttribute("data-follows", true);
      // Keep the height, so that a shorter sentence does not move the slider during a drag.
      element.style.minHeight = `${element.offsetHeight}px`;
    }
    replacedElements.get(element).content = content;
    setContent(element, content);
  }
}

function restoreOriginals() {
  for (const [element, { stamp, original }] of replacedElements) {
    // Elements from an earlier app state are about to be replaced anyway.
    if (stamp !== liveViewOnPage()?.stamp || !element.isConnected) continue;
    element.style.minHeight = "";
    element.toggleAttribute("data-follows", false);
    setContent(element, original);
  }
  replacedElements.clear();
}

function frameFor({ data }, position) {
  const liveView = liveViewOnPage();
  return liveView && frameAt(liveView, data.key, data.steps.length, position);
}

function updatePreview() {
  const position = activeSlider?.isConnected ? activeSlider.previewIndex : undefined;
  // A pending edit of another control makes the frames out of date.
  const isCurrent =
    position !== undefined && editQueue.unacknowledged.every((edit) => edit.key === activeSlider.data.key);
  const frame = isCurrent && frameFor(activeSlider, position);
  if (frame) showFrame(frame);
  else restoreOriginals();
  if (position === undefined) activeSlider = undefined;
  const status = frame ? "shown" : activeSlider ? "awaited" : "";
  if (document.body.dataset.frame !== status) document.body.dataset.frame = status;
}

let isPolling = false;

/** Repaints on every animation frame, since frames and Python's redraws can arrive at any time. */
function pollPreview() {
  updatePreview();
  isPolling = activeSlider !== undefined;
  if (isPolling) requestAnimationFrame(pollPreview);
}

/** Previews this slider's position until Python has drawn it. */
export function startPreview(slider) {
  activeSlider = slider;
  editQueue.sync();
  if (isPolling) updatePreview();
  else pollPreview();
}

/** Fetches frames before they are needed. */
export function prefetchFrames(slider) {
  editQueue.sync();
  if (!activeSlider || activeSlider === slider) frameFor(slider, Math.round(slider.position));
}
