// cost = pilot × scale^k, redrawn on every frame of a drag. Python hears of k only on release.

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = { left: 66, right: 30, top: 26, bottom: 46 };
const SAMPLES = 64;
const KEY_STEPS = { ArrowUp: 0.01, ArrowRight: 0.01, ArrowDown: -0.01, ArrowLeft: -0.01, PageUp: 0.1, PageDown: -0.1, Home: -9, End: 9 };
// Past the top or bottom of the plot, each pixel moves k by this much.
const K_PER_PIXEL_OUTSIDE = 0.005;

// These mirror costcore/base/display.py; a browser test holds them to it.
const threeDigits = (value) => Number(value.toPrecision(3));
const number = (value) => threeDigits(value).toLocaleString("en-US", { maximumSignificantDigits: 3 });

function count(value) {
  const rounded = threeDigits(value);
  if (rounded >= 1e16 || (rounded > 0 && rounded < 1e-5)) {
    const [mantissa, power] = rounded.toExponential().split(/e\+?/);
    return `${mantissa} × 10${[...power].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻").join("")}`;
  }
  if (rounded < 1e4) return number(rounded);
  const [suffix, size] = [["T", 1e12], ["B", 1e9], ["M", 1e6], ["k", 1e3]].find(([, each]) => rounded >= each);
  return number(rounded / size) + suffix;
}

function usd(value) {
  const size = Math.abs(threeDigits(value));
  const text = size >= 0.1 && size < 100 && size % 1 ? Math.abs(value).toFixed(2) : count(size);
  return `${value < 0 ? "−" : ""}$${text}`;
}

const budgetUsed = (months) => (months < 1 ? `${count(100 * months)}%` : `${count(months)} months`);

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function ticks(low, high, log, most) {
  const found = [];
  if (log && high / low > 5) {
    const steps = high / low > 100 ? [1] : [1, 2, 5];
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) found.push(...steps.map((step) => step * 10 ** power));
  } else {
    const unit = 10 ** Math.floor(Math.log10((high - low) / most));
    const step = unit * [1, 2, 5, 10].find((size) => size * unit >= (high - low) / most);
    for (let n = Math.ceil(low / step); n * step <= high; n++) found.push(n * step);
  }
  const inside = found.filter((tick) => tick >= low && tick <= high);
  return inside.filter((_, place) => place % Math.ceil(inside.length / (most + 1)) === 0);
}

class Plot {
  constructor(parent) {
    this.root = parent.appendChild(document.createElement("div"));
    this.root.className = "plot";
    this.svg = this.root.appendChild(document.createElementNS(SVG, "svg"));
    this.svg.setAttribute("aria-hidden", "true");
    this.marks = new Map();
    this.releases = 0;
    this.handle = this.root.appendChild(document.createElement("div"));
    Object.assign(this.handle, { className: "handle", tabIndex: 0, role: "slider", ariaLabel: "Drag the exponent", ariaOrientation: "vertical" });
    this.handle.onpointerdown = (event) => this.grab(event);
    this.handle.onpointermove = (event) => this.drag && this.follow(event);
    this.handle.onpointerup = this.handle.onpointercancel = this.handle.onkeyup = this.handle.onblur = () => this.release();
    this.handle.onkeydown = (event) => this.press(event);
    new ResizeObserver(([entry]) => {
      ({ width: this.width, height: this.height } = entry.contentRect);
      this.schedule();
    }).observe(this.root);
  }

  update(data, send) {
    const reframed = this.data?.log !== data.log;
    Object.assign(this, { data, send });
    this.releases = Math.max(this.releases, data.answered);
    // Python's k is stale during a drag, and until it has answered the last release.
    if (!this.drag && !this.unsent && data.answered === this.releases) this.k = data.k;
    if (reframed) this.top = undefined;
    this.schedule();
  }

  cost(scale, k = this.k) {
    return this.data.pilot * scale ** k;
  }

  /** A top for the cost axis that leaves room to drag upwards. */
  fittingTop() {
    const { scale, budget, log, pilots, interval } = this.data;
    const main = Math.max(this.cost(scale), this.cost(scale, 1));
    const extras = [budget, ...pilots.map(([, cost]) => cost), interval?.[1] ?? 0].filter((value) => log || value < 4 * main);
    return Math.max(main * (log ? Math.max(scale ** 0.5, 2) : 1.6), ...extras.map((value) => value * 1.12));
  }

  bottom() {
    const { log, pilot, budget, pilots } = this.data;
    return log ? Math.min(pilot, budget, ...pilots.map(([, cost]) => cost)) / 1.5 : 0;
  }

  grab(event) {
    event.preventDefault();
    this.handle.focus({ preventScroll: true, focusVisible: false });
    this.handle.setPointerCapture(event.pointerId);
    this.handle.classList.add("held");
    this.drag = { pointerY: event.clientY, handleY: this.handleY, top: this.top };
  }

  follow(event) {
    const { pilot, scale, log } = this.data;
    const y = this.drag.handleY + event.clientY - this.drag.pointerY;
    const floor = this.height - MARGIN.bottom;
    const inside = clamp(y, MARGIN.top, Math.max(floor - 6, this.drag.handleY));
    const share = (floor - inside) / (floor - MARGIN.top);
    const cost = log ? this.bottom() * (this.drag.top / this.bottom()) ** share : this.drag.top * share;
    this.move(Math.log(cost / pilot) / Math.log(scale) + (inside - y) * K_PER_PIXEL_OUTSIDE);
  }

  press(event) {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    this.move(this.k + KEY_STEPS[event.key]);
  }

  move(k) {
    const stepped = clamp(Math.round(k * 100) / 100, this.data.kMin, this.data.kMax);
    if (stepped === this.k) return;
    Object.assign(this, { k: stepped, unsent: true });
    this.schedule();
  }

  release() {
    this.drag = undefined;
    this.handle.classList.remove("held");
    if (this.unsent) this.send({ k: this.k, number: ++this.releases });
    this.unsent = false;
    this.schedule();
  }

  schedule() {
    Object.assign(this.handle, { ariaValueNow: this.k, ariaValueMin: this.data.kMin, ariaValueMax: this.data.kMax });
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      if (this.width) this.draw();
    });
  }

  /** The axis holds still under a drag unless the curve outgrows it, and glides back to fit afterwards. */
  settleTop() {
    const least = this.cost(this.data.scale);
    if (this.drag) return Math.max(this.drag.top, least);
    const wanted = this.fittingTop();
    const left = Math.log(wanted / (this.top ?? wanted));
    if (Math.abs(left) < 0.01 || matchMedia("(prefers-reduced-motion: reduce)").matches) return wanted;
    this.schedule();
    return Math.max(wanted / Math.exp(0.7 * left), least);
  }

  /** Creates a mark on first use and changes it afterwards. Marks not named in a frame are hidden. */
  mark(name, tag, attributes, text) {
    if (!this.marks.has(name)) {
      const made = document.createElementNS(SVG, tag);
      made.dataset.mark = name;
      this.marks.set(name, tag === "text" ? this.svg.appendChild(made) : this.svg.insertBefore(made, this.svg.querySelector("text")));
    }
    const element = this.marks.get(name);
    for (const [key, value] of Object.entries({ ...attributes, display: "inline" })) element.setAttribute(key, value);
    if (text !== undefined && element.textContent !== text) element.textContent = text;
    this.drawn.add(name);
  }

  draw() {
    const { scale, budget, log, pilots, interval, pilot } = this.data;
    const [top, bottom] = [(this.top = this.settleTop()), this.bottom()];
    const scales = pilots.map(([each]) => each);
    const [first, last] = [Math.min(1, ...scales), Math.max(scale, ...scales)];
    const [left, right, floor] = [MARGIN.left, this.width - MARGIN.right, this.height - MARGIN.bottom];
    const share = (value, low, high) => (log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low));
    const x = (value) => left + share(value, first, last) * (right - left);
    const y = (value) => floor - clamp(share(value, bottom, top), 0, 1) * (floor - MARGIN.top);
    const path = (name, d, style = name) => this.mark(name, "path", { d, class: style });
    const text = (name, atX, atY, words, anchor, style = "label") => this.mark(name, "text", { x: atX, y: atY, class: style, "text-anchor": anchor }, words);
    const points = (k) =>
      Array.from({ length: SAMPLES + 1 }, (_, n) => {
        const at = log ? first * (scale / first) ** (n / SAMPLES) : first + ((scale - first) * n) / SAMPLES;
        return `${x(at).toFixed(1)} ${y(this.cost(at, k)).toFixed(1)}`;
      });
    this.drawn = new Set();

    const yTicks = ticks(bottom, top, log, 5);
    path("grid", [bottom, ...yTicks].map((tick) => `M${left} ${y(tick)}H${right}`).join(""));
    yTicks.forEach((tick, n) => text(`y${n}`, left - 8, y(tick) + 4, usd(tick), "end", "quiet"));
    ticks(first, last, log, this.width < 520 ? 4 : 9).forEach((tick, n) => text(`x${n}`, x(tick), floor + 18, `${count(tick)}×`, "middle", "quiet"));
    text("x-title", (left + right) / 2, this.height - 6, "Scale (multiples of the pilot)", "middle", "");
    text("y-title", 0, 10, "Cost (USD)", "start", "");

    const [curve, straight] = [points(this.k), points(1)];
    const [cost, guess] = [this.cost(scale), this.cost(scale, 1)];
    const [endX, costY, guessY] = [x(scale), y(cost), y(guess)];
    path("gap", `M${[...curve, ...straight.toReversed()].join("L")}Z`);
    path("straight", `M${straight.join("L")}`);
    path("curve", `M${curve.join("L")}`);
    path("bracket", `M${endX} ${costY}V${guessY}m-5 0h10`);
    if (interval) path("interval", `M${endX + 16} ${y(interval[0])}h8m-4 0V${y(interval[1])}m-4 0h8`);
    const dots = pilots.length ? pilots : [[1, pilot]];
    path("pilots", dots.map(([at, paid]) => `M${x(at) - 4} ${y(paid)}a4 4 0 1 0 8 0a4 4 0 1 0-8 0`).join(""));

    const reached = (budget / pilot) ** (1 / this.k);
    const budgetWords = `Monthly budget ${usd(budget)}${reached >= 1 && reached <= scale ? `, spent by ${count(reached)}×` : ""}`;
    const crowded = y(budget) < MARGIN.top + 82;
    // Level with the read-outs, the line starts to their right.
    if (budget <= top) path("budget", `M${crowded ? Math.min(left + 250, right - 20) : left} ${y(budget)}H${right}`);

    // The read-outs sit in the top left corner, which a rising curve never enters.
    const readX = left + 12;
    text("cost", readX, MARGIN.top + 20, `k = ${this.k.toFixed(2)}: ${usd(cost)}`, "start", "label strong");
    text("gap-size", readX, MARGIN.top + 39, `${usd(Math.abs(cost - guess))} ${cost >= guess ? "above" : "below"} the straight line`, "start");
    text("months", readX, MARGIN.top + 56, `Budget used: ${budgetUsed(cost / budget)}`, "start");
    if (crowded) text("budget-size", readX, MARGIN.top + 73, `${budgetWords}${budget > top ? ", off the chart" : ""}`, "start");
    else text("budget-size", readX, y(budget) - 6, this.width < 520 ? `Budget ${usd(budget)}` : budgetWords, "start");
    // Just above the straight line's end if the handle leaves room there, and otherwise below the line.
    const roomAbove = costY > guessY + 22 || costY < guessY - 44;
    const below = guessY + 18 + ((y(this.cost(first, 1)) - guessY) * 130) / (right - left);
    const guessLabelY = Math.min(roomAbove ? guessY - 7 : below, floor - 5);
    const onBudget = Math.abs(guessLabelY - 4 - y(budget)) < 9;
    text("guess", endX - 8, onBudget ? y(budget) + (roomAbove ? -6 : 15) : guessLabelY, `Straight line: ${usd(guess)}`, "end");

    for (const [name, element] of this.marks) if (!this.drawn.has(name)) element.setAttribute("display", "none");
    this.handleY = costY;
    this.handle.style.transform = `translate(${endX}px, ${costY}px)`;
    this.handle.ariaValueText = `k ${this.k.toFixed(2)}, cost ${usd(cost)}`;
  }
}

// Streamlit calls this again on every rerun, so the plot is built once and then only updated.
export default function ({ parentElement, data, setTriggerValue }) {
  parentElement.plot ??= new Plot(parentElement);
  parentElement.plot.update(data, (release) => setTriggerValue("release", release));
}
