// Keeps unsent forms and the score across a reload or a restart of the server: in this tab, and in no link.
import { outbox } from "./edits.js";

const KEPT = "flopsheet.kept";
let greeted;

// A new visit is handed what was kept. Only once it has answered is its own text stored.
outbox.addEventListener("receipt", ({ detail: { visit, kept } }) => {
  if (!outbox.send) return;
  const earlier = greeted !== visit && sessionStorage.getItem(KEPT);
  greeted = visit;
  if (earlier) outbox.add("kept", earlier);
  if (!outbox.pending("kept")) sessionStorage.setItem(KEPT, kept);
});
