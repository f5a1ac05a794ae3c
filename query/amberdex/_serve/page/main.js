// Joins the parts: whenever the state changes, it shows again those that depend on the change.
import { current, DOCUMENT_FIELDS, follow, LIST_FIELDS } from "./address.js";
import { showControls, watchControls } from "./controls.js";
import { find } from "./dom.js";
import { watchKey } from "./key.js";
import { watchKeyboard } from "./keyboard.js";
import { markOpenEntry, showList, showMore } from "./list.js";
import { showReader, watchReader } from "./reader.js";

const TITLE_CHARS = 60;
let shown = null;

function show() {
  const state = current();
  const hasChanged = (names) => !shown || names.some((name) => state[name] !== shown[name]);
  showControls(state);
  if (!state.id) {
    const subject = { sessions: "Conversations", memories: "Memories" }[state.view] ?? state.q.trim().slice(0, TITLE_CHARS);
    document.title = subject ? `${subject} · amberdex` : "amberdex";
  }
  if (hasChanged(LIST_FIELDS)) showList();
  // The reader adds `at` itself once it has found the match.
  if (hasChanged(DOCUMENT_FIELDS.filter((name) => name !== "at"))) showReader();
  markOpenEntry();
  shown = state;
}

watchControls();
watchReader();
watchKeyboard();
watchKey(() => {
  shown = null;
  show();
});
find("#more").addEventListener("click", showMore);
follow(show);
show();
