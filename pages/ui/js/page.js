// Connects the edit queue to Python, and reports the screen size.
// Streamlit calls the default export again whenever its data changes.
import { editQueue } from "./edit_queue.js";

// After signing in, return to the address that sign_in.js saved.
const savedAddress = sessionStorage.getItem("flopsheet.address");
sessionStorage.removeItem("flopsheet.address");
if (savedAddress && savedAddress !== location.href) location.replace(savedAddress);

// Below this width Streamlit collapses the sidebar, so Python puts the main sliders on the page.
const phone = matchMedia("(max-width: 767px)");

/** Python delays charts and the sidebar until this, since loading their scripts would delay the first metrics. */
function afterFirstPaint(callback) {
  const drawn = document.querySelector("[data-figure]") || document.querySelector("flop-receipt");
  setTimeout(() => (drawn ? callback() : afterFirstPaint(callback)), 30);
}

/** Streamlit keeps an emptied sidebar, and the logo in it, until one more rerun has ended. */
function dropEmptiedSidebar() {
  const emptied = document.querySelector("[data-testid=stSidebar]:not(:has(.st-key-run-controls))");
  // If Back has already left the drawn page, rerunning that page would undo the Back.
  if (emptied && !phone.matches && location.pathname.endsWith(`/${editQueue.drawnPath}`)) editQueue.sync();
}

editQueue.addEventListener("receipt", () => setTimeout(dropEmptiedSidebar, 150));

/** On a phone, Streamlit's menu is a list with non-items in it, which screen readers miscount. */
function removeMenuListRoles() {
  const lists = "[data-testid=stSidebarNavItems], [data-testid=stSidebarNavItems] li";
  for (const element of document.querySelectorAll(lists)) element.setAttribute("role", "none");
}

editQueue.addEventListener("receipt", removeMenuListRoles);
addEventListener("click", () => setTimeout(removeMenuListRoles, 150));

export default function ({ data, setStateValue }) {
  phone.onchange = () => setStateValue("screen", phone.matches ? "phone" : "wide");
  if (!editQueue.send) afterFirstPaint(phone.onchange);
  editQueue.send = (sent) => setStateValue("sent", sent);
  editQueue.visit ??= data.visit;
}
