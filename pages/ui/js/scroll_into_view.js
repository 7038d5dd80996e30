// Scrolls the request panel into view when it opens, since its button may be at the bottom of the window.
export default function ({ parentElement }) {
  const panel = parentElement.closest(".st-key-sending");
  if (!panel || parentElement.dataset.revealed) return;
  parentElement.dataset.revealed = "true";
  setTimeout(() => panel.scrollIntoView({ block: "nearest" }), 150);
}
