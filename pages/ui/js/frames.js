// Fetches frames: the live view as it would be at each step of a slider. The server is pages/frames/route.py.

const BLOCK_SIZE = 8;
const RETRY_MS = 2000;

/** One slider's frames for one view. They are fetched in blocks, nearest to the slider's position first. */
class FrameCache {
  frames = new Map();
  requested = new Set();

  constructor({ stamp, view, app_state, phone }, key, count) {
    Object.assign(this, { stamp, view, app_state, phone, key, count, blocks: Math.ceil(count / BLOCK_SIZE) });
  }

  /** Returns the frame at this step, if it has arrived and the value is valid. */
  at(index) {
    this.block = Math.floor(index / BLOCK_SIZE);
    this.loadBlock(this.block, false);
    this.prefetch();
    return this.frames.get(index);
  }

  async prefetch() {
    if (this.busy) return;
    this.busy = true;
    const remaining = [...Array(this.blocks).keys()];
    const distance = (block) => Math.abs(block - this.block);
    while (frameCache === this && remaining.length)
      await this.loadBlock(remaining.sort((a, b) => distance(b) - distance(a)).pop(), true);
  }

  async loadBlock(block, ahead) {
    if (this.requested.has(block)) return;
    this.requested.add(block);
    const end = Math.min((block + 1) * BLOCK_SIZE, this.count);
    try {
      // The server returns fewer frames than were asked for if they are slow to build.
      for (let next = block * BLOCK_SIZE; next < end && frameCache === this; ) {
        for (const frame of await this.fetch(next, end - next, ahead)) this.frames.set(next++, frame);
      }
    } catch {
      // Until a retry succeeds, the page updates only on release.
      setTimeout(() => this.requested.delete(block), RETRY_MS);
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
    if (!frames?.length) throw new Error("The response has no frames.");
    return frames;
  }
}

let frameCache;

/** Returns a frame, if it is available. Frames are built from one app state, so any other edit discards them. */
export function frameAt(liveView, key, count, index) {
  if (frameCache?.stamp !== liveView.stamp || frameCache.key !== key)
    frameCache = new FrameCache(liveView, key, count);
  return frameCache.at(index);
}
