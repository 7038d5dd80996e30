// Shows a frame in place of the page's own sentence, figures and charts, until Python has redrawn them.
import { outbox } from "./edits.js";
import { frameAt } from "./frames.js";
import { moveTraces } from "./traces.js";

/** For each element that shows a frame: that content, and what it showed before. */
const covered = new Map();
let leader;

const sceneOnPage = () => document.querySelector("[data-app_state]")?.dataset;

function put(element, content) {
  if (typeof content === "string") element.innerHTML = content;
  else moveTraces(element, content);
}

/** Each element that the frame has content for. The stamp keeps it off those of another sheet. */
function* targets({ stamp, html, charts }) {
  for (const slot of document.querySelectorAll(`[data-slot][data-stamp="${stamp}"]`)) {
    yield [slot, html[slot.dataset.slot] ?? "", () => slot.innerHTML];
  }
  for (const plot of document.querySelectorAll(".js-plotly-plot")) {
    const meta = plot.layout?.meta;
    if (meta?.stamp === stamp) yield [plot, charts[meta.name], () => structuredClone(plot.data)];
  }
}

function show(frame) {
  for (const [element, content, ownContent] of targets(frame)) {
    if (content === undefined || covered.get(element)?.content === content) continue;
    if (!covered.has(element)) {
      covered.set(element, { stamp: frame.stamp, own: ownContent() });
      element.toggleAttribute("data-follows", true);
      // A sentence that gets shorter must not pull the slider from under the hand.
      element.style.minHeight = `${element.offsetHeight}px`;
    }
    covered.get(element).content = content;
    put(element, content);
  }
}

function uncover() {
  for (const [element, { stamp, own }] of covered) {
    // Those of an earlier sheet are about to be replaced.
    if (stamp !== sceneOnPage()?.stamp || !element.isConnected) continue;
    element.style.minHeight = "";
    element.toggleAttribute("data-follows", false);
    put(element, own);
  }
  covered.clear();
}

function frameFor({ data }, place) {
  const scene = sceneOnPage();
  return scene && frameAt(scene, data.key, data.steps.length, place);
}

function paint() {
  const place = leader?.isConnected ? leader.ahead : undefined;
  // An unanswered edit elsewhere has put the frames out of date.
  const current = place !== undefined && outbox.unanswered.every((edit) => edit.key === leader.data.key);
  const frame = current && frameFor(leader, place);
  if (frame) show(frame);
  else uncover();
  if (place === undefined) leader = undefined;
  const status = frame ? "shown" : leader ? "awaited" : "";
  if (document.body.dataset.frame !== status) document.body.dataset.frame = status;
}

let looking = false;

/** Frames, and Python's own redraws, arrive when they will. */
function keepLooking() {
  paint();
  looking = leader !== undefined;
  if (looking) requestAnimationFrame(keepLooking);
}

/** The page follows this thumb for as long as it is ahead of Python. */
export function follow(thumb) {
  leader = thumb;
  outbox.check();
  if (looking) paint();
  else keepLooking();
}

/** Fetches frames before they are needed. */
export function prepare(thumb) {
  outbox.check();
  if (!leader || leader === thumb) frameFor(thumb, Math.round(thumb.place));
}
