// Defines `isIdle()`, which tells the tests and benchmarks that the page has finished responding.
(() => {
  const LONGEST_DEBOUNCE_MS = 250;
  // A message from the server is decoded and rendered within a few frames.
  const IDLE_FRAMES = 4;
  const pending = new Set();
  let idleFrames = 0;

  function finish(task) {
    pending.delete(task);
    idleFrames = 0;
  }

  const { setTimeout: startTimer, clearTimeout: stopTimer } = window;
  window.setTimeout = (callback, delay = 0, ...args) => {
    const timer = startTimer(() => {
      pending.delete(timer);
      callback(...args);
    }, delay);
    if (delay <= LONGEST_DEBOUNCE_MS) pending.add(timer);
    return timer;
  };
  window.clearTimeout = (timer) => {
    pending.delete(timer);
    stopTimer(timer);
  };

  // Uploads.
  const sendRequest = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (body) {
    pending.add(this);
    this.addEventListener("loadend", () => finish(this));
    sendRequest.call(this, body);
  };

  // The server answers every message. If that starts a run, the script state shows when the run ends.
  const sendMessage = WebSocket.prototype.send;
  WebSocket.prototype.send = function (data) {
    pending.add(this);
    this.onActivity ??= () => finish(this);
    this.addEventListener("message", this.onActivity);
    this.addEventListener("close", this.onActivity);
    sendMessage.call(this, data);
  };

  /** Call it once per animation frame until it returns true. */
  window.isIdle = () => {
    const busy =
      pending.size ||
      !document.querySelector('[data-test-script-state="notRunning"]') ||
      document.querySelector("[data-testid^=stSkeleton]");
    idleFrames = busy ? 0 : idleFrames + 1;
    if (idleFrames < IDLE_FRAMES) return false;
    idleFrames = 0;
    return true;
  };
})();
