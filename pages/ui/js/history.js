// Makes a change of page one entry in the browser's history. Streamlit pushes the path and the query separately,
// in either order, and a Back that stopped between them would seem to do nothing.
import { editQueue } from "./edit_queue.js";

const push = history.pushState.bind(history, {}, "");
const replace = history.replaceState.bind(history, {}, "");
let navigation; // "leaving" from the click until the path changes, and then "arriving" until the page is drawn
let earlyQuery;
// After Back or Forward, the history is frozen until the visitor's next input. Otherwise a rerun that is
// still in progress would write the entry that was just left.
let historyFrozen = false;

addEventListener("popstate", () => {
  [historyFrozen, navigation, earlyQuery] = [true, undefined, undefined];
});
function unfreezeHistory() {
  historyFrozen = false;
}
for (const type of ["pointerdown", "click", "keydown", "input", "drop"]) {
  addEventListener(type, unfreezeHistory, { capture: true });
}

addEventListener("click", (event) => {
  const link = event.target.closest?.("a[href]");
  if (event.defaultPrevented && link && link.pathname !== location.pathname) navigation = "leaving";
});

history.replaceState = (_state, _title, address) => {
  if (!historyFrozen) replace(address);
};

// When Python switches page there is no click on a link. The first sign is an emptied query.
history.pushState = (_state, _title, address) => {
  if (historyFrozen) return;
  const { pathname, search } = new URL(address, location);
  if (pathname !== location.pathname) {
    push(pathname + (earlyQuery ?? location.search));
    [navigation, earlyQuery] = ["arriving", undefined];
  } else if (!search && location.search) navigation = "leaving";
  else if (navigation === "leaving") earlyQuery = search;
  else if (navigation === "arriving" || !location.search) replace(address);
  else push(address);
};

editQueue.addEventListener("receipt", () => {
  // This query belonged to the old page after all.
  if (earlyQuery) push(location.pathname + earlyQuery);
  earlyQuery = undefined;
  if (navigation === "arriving") navigation = undefined;
});
