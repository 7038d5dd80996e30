// Makes going to another page one step for Back. Streamlit pushes the page's path and Python's query apart,
// in either order, and a Back that stopped between them would seem to do nothing.
import { outbox } from "./edits.js";

const push = history.pushState.bind(history, {}, "");
const replace = history.replaceState.bind(history, {}, "");
let stage; // "leaving" from the click until the path changes, and then "arriving" until the page is drawn
let earlyQuery;
// From Back or Forward until the visitor's next act, history stays as it is: a run that is still arriving
// would write the step that was just left.
let returned = false;

addEventListener("popstate", () => {
  [returned, stage, earlyQuery] = [true, undefined, undefined];
});
function acted() {
  returned = false;
}
for (const type of ["pointerdown", "click", "keydown", "input", "drop"]) {
  addEventListener(type, acted, { capture: true });
}

addEventListener("click", (event) => {
  const link = event.target.closest?.("a[href]");
  if (event.defaultPrevented && link && link.pathname !== location.pathname) stage = "leaving";
});

history.replaceState = (_state, _title, address) => {
  if (!returned) replace(address);
};

// A turn that Python makes has no click on a link. It shows first as an emptied query.
history.pushState = (_state, _title, address) => {
  if (returned) return;
  const { pathname, search } = new URL(address, location);
  if (pathname !== location.pathname) {
    push(pathname + (earlyQuery ?? location.search));
    [stage, earlyQuery] = ["arriving", undefined];
  } else if (!search && location.search) stage = "leaving";
  else if (stage === "leaving") earlyQuery = search;
  else if (stage === "arriving" || !location.search) replace(address);
  else push(address);
};

outbox.addEventListener("receipt", () => {
  // This query belonged to the old page after all.
  if (earlyQuery) push(location.pathname + earlyQuery);
  earlyQuery = undefined;
  if (stage === "arriving") stage = undefined;
});
