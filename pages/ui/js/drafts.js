// Keeps unsaved forms and the practice score in this tab, across a reload or a restart of the server.
// The other end is pages/ui/draft_storage.py.
import { editQueue } from "./edit_queue.js";

const DRAFTS_KEY = "flopsheet.kept";
let lastVisit;

// A new visit is first sent the stored drafts. Its own are stored only after it has acknowledged those.
editQueue.addEventListener("receipt", ({ detail: { visit, drafts } }) => {
  if (!editQueue.send) return;
  const stored = lastVisit !== visit && sessionStorage.getItem(DRAFTS_KEY);
  lastVisit = visit;
  if (stored) editQueue.add("drafts", stored);
  if (!editQueue.pending("drafts")) sessionStorage.setItem(DRAFTS_KEY, drafts);
});
