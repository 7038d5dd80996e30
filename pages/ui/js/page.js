// The page's one channel to Python. Streamlit calls the default export again whenever its data changes.
import { outbox } from "./edits.js";

// Back from signing in: see door.js.
const askedFor = sessionStorage.getItem("flopsheet.address");
sessionStorage.removeItem("flopsheet.address");
if (askedFor && askedFor !== location.href) location.replace(askedFor);

// Below this width Streamlit folds the sidebar away, so Python puts the main sliders on the page.
const phone = matchMedia("(max-width: 767px)");

/** Python holds back charts and the sidebar until this: their scripts would keep the first figures waiting. */
function afterFirstPaint(then) {
  const drawn = document.querySelector("[data-figure]") || document.querySelector("flop-receipt");
  setTimeout(() => (drawn ? then() : afterFirstPaint(then)), 30);
}

/** Streamlit keeps an emptied sidebar, and the logo in it, until one more run has ended. */
function dropEmptiedSidebar() {
  const emptied = document.querySelector("[data-testid=stSidebar]:not(:has(.st-key-run-controls))");
  // If Back has left the drawn page, another run of it would overtake the Back.
  if (emptied && !phone.matches && location.pathname.endsWith(`/${outbox.drawnPath}`)) outbox.check();
}

outbox.addEventListener("receipt", () => setTimeout(dropEmptiedSidebar, 150));

/** On a phone Streamlit's menu is a list with other things among its items, which a screen reader miscounts. */
function unlistMenu() {
  const lists = "[data-testid=stSidebarNavItems], [data-testid=stSidebarNavItems] li";
  for (const each of document.querySelectorAll(lists)) each.setAttribute("role", "none");
}

outbox.addEventListener("receipt", unlistMenu);
addEventListener("click", () => setTimeout(unlistMenu, 150));

export default function ({ data, setStateValue }) {
  phone.onchange = () => setStateValue("screen", phone.matches ? "phone" : "wide");
  if (!outbox.send) afterFirstPaint(phone.onchange);
  outbox.send = (sent) => setStateValue("sent", sent);
  outbox.visit ??= data.visit;
}
