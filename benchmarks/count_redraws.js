// Moves the pointer once a frame, and counts the frames whose read-out differs from the last.
(handle) => new Promise((resolve) => {
  const readOut = handle.parentElement.querySelector('[data-mark=cost]');
  const { y, height } = handle.getBoundingClientRect();
  let [frame, redraws, last, start] = [0, 0, readOut.textContent, performance.now()];
  const step = () => {
    redraws += readOut.textContent !== last;
    last = readOut.textContent;
    if (++frame > 240) return resolve((1000 * redraws) / (performance.now() - start));
    handle.dispatchEvent(new PointerEvent('pointermove', { clientY: y + height / 2 + 50 - 8 * Math.abs((frame % 32) - 16) }));
    requestAnimationFrame(step);
  };
  step();
})
