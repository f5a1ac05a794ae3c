// Links to a document or to some lines of it, and what stands for a file that has no link.
import { blank, DOCUMENT_FIELDS, leadTo } from "./address.js";
import { element } from "./dom.js";

/** `place` has an `id`, a `scope` and perhaps `archived`. Of the lines `[first, last]`, the first is chosen. */
export function placeLink(className, place, span, ...children) {
  const lines = span ? { line: String(span[0]), lines: span.join("-") } : {};
  const state = { ...blank(DOCUMENT_FIELDS), id: place.id, in: place.scope, archived: place.archived ? "1" : "", ...lines };
  const made = element("a", className, ...children);
  Object.assign(made.dataset, { id: state.id, scope: state.in, lines: state.lines });
  return leadTo(made, state, null);
}

export function missingFile(path, why = "not in the index") {
  const made = element("span", "file missing", element("span", "path", path), ` ${why}`);
  made.title = "It was deleted or renamed, or is not indexed.";
  return made;
}

export function editedFile(session, path) {
  if (!Object.hasOwn(session.file_ids, path)) return missingFile(path);
  return placeLink("file", { ...session, id: session.file_ids[path] }, null, path);
}
