// Frames from Python: the page as it would be at each of a slider's steps. See pages/frames/route.py.

const BLOCK = 8;
const RETRY_MS = 2000;

/** One slider's frames on one scene, fetched a block at a time, nearest to the thumb first. */
class Reel {
  frames = new Map();
  asked = new Set();

  constructor({ stamp, view, app_state, phone }, key, count) {
    Object.assign(this, { stamp, view, app_state, phone, key, count, blocks: Math.ceil(count / BLOCK) });
  }

  /** The frame at this step, if it has arrived and Python could make one. */
  at(place) {
    this.block = Math.floor(place / BLOCK);
    this.ask(this.block, false);
    this.askAhead();
    return this.frames.get(place);
  }

  async askAhead() {
    if (this.busy) return;
    this.busy = true;
    const left = [...Array(this.blocks).keys()];
    const away = (block) => Math.abs(block - this.block);
    while (reel === this && left.length) await this.ask(left.sort((a, b) => away(b) - away(a)).pop(), true);
  }

  async ask(block, ahead) {
    if (this.asked.has(block)) return;
    this.asked.add(block);
    const end = Math.min((block + 1) * BLOCK, this.count);
    try {
      // Frames that are slow to make come a few at a time.
      for (let next = block * BLOCK; next < end && reel === this; ) {
        for (const frame of await this.fetch(next, end - next, ahead)) this.frames.set(next++, frame);
      }
    } catch {
      // Until a later try, the page is updated on release.
      setTimeout(() => this.asked.delete(block), RETRY_MS);
    }
  }

  async fetch(first, count, ahead) {
    const { view, app_state, phone, key } = this;
    const response = await fetch("api/frames", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ view, app_state, phone, slider: key, first, count, ahead }),
    });
    const { frames } = await response.json();
    if (!frames?.length) throw new Error("No frames came.");
    return frames;
  }
}

let reel;

/** Frames belong to the sheet that they were made from, so any other edit starts a new reel. */
export function frameAt(scene, key, count, place) {
  if (reel?.stamp !== scene.stamp || reel.key !== key) reel = new Reel(scene, key, count);
  return reel.at(place);
}
