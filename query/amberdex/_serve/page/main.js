// Joins the parts: whenever the state changes, it shows again those that depend on the change.
import { current, DOCUMENT_FIELDS, follow, LIST_FIELDS } from "./address.js";
import { checkBuild } from "./api.js";
import { showControls, watchControls } from "./controls.js";
import { find } from "./dom.js";
import { watchFocus } from "./focus.js";
import { watchKey } from "./key.js";
import { watchKeyboard } from "./keyboard.js";
import { markOpenEntry, refreshList, returnToList, showList, watchList } from "./list.js";
import { returnToReader, showReader, watchReader } from "./reader.js";

const TITLE_CHARS = 60;
let shown = null;

/** `isReturn` is for Back and Forward, and `isAgain` for a link to what is already shown. */
function show({ isReturn, isAgain } = {}) {
  const state = current();
  const hasChanged = (names) => !shown || names.some((name) => state[name] !== shown[name]);
  showControls(state);
  if (!state.id) {
    const subject = { sessions: "Conversations", memories: "Memories" }[state.view] ?? state.q.trim().slice(0, TITLE_CHARS);
    document.title = subject ? `${subject} · amberdex` : "amberdex";
  }
  if (hasChanged(LIST_FIELDS)) showList();
  else if (isReturn) returnToList();
  else if (isAgain && !state.id) refreshList();
  // The reader adds `at` itself once it has found the match.
  if (hasChanged(DOCUMENT_FIELDS.filter((name) => name !== "at"))) showReader();
  else if (isReturn) returnToReader();
  else if (isAgain && state.id) find("#text").focus();
  markOpenEntry();
  shown = state;
}

watchControls();
watchList();
watchReader();
watchFocus();
watchKeyboard();
watchKey(() => {
  shown = null;
  show();
});
addEventListener("focus", checkBuild);
follow(show, (changes) => (shown &&= { ...shown, ...changes }));
if (!current().id) find("[name=q]").focus();
show();
