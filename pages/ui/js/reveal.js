// Brings a panel into view when it opens, since its button may stand at the foot of the window.
export default function ({ parentElement }) {
  const panel = parentElement.closest(".st-key-sending");
  if (!panel || parentElement.dataset.revealed) return;
  parentElement.dataset.revealed = "true";
  setTimeout(() => panel.scrollIntoView({ block: "nearest" }), 150);
}
