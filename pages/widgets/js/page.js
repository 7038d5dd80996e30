// The page's one channel to Python. Streamlit calls the default export again whenever its data changes.
import { outbox } from "./edits.js";

// Below this width Streamlit folds the sidebar away, so Python puts the main sliders on the page.
const phone = matchMedia("(max-width: 767px)");

/** Python holds back charts and the sidebar until this: their scripts would keep the first figures waiting. */
function afterFirstPaint(then) {
  const drawn = document.querySelector("[data-figure]") || document.querySelector("flop-receipt");
  setTimeout(() => (drawn ? then() : afterFirstPaint(then)), 30);
}

export default function ({ data, setStateValue }) {
  phone.onchange = () => setStateValue("screen", phone.matches ? "phone" : "wide");
  if (!outbox.send) afterFirstPaint(phone.onchange);
  outbox.send = (sent) => setStateValue("sent", sent);
  outbox.visit ??= data.visit;
}
