// Links to a document or to some lines of it, and what stands for a file that has no link.
import { blank, DOCUMENT_FIELDS, leadTo } from "./address.js";
import { element } from "./dom.js";

/** `item` has a `scope` and perhaps `archived`. `fields` are those of the address, and `passage` is the text to go to. */
export function documentLink(className, item, fields, passage, ...children) {
  const state = { ...blank(DOCUMENT_FIELDS), in: item.scope, archived: item.archived ? "1" : "", ...fields };
  const made = element("a", className, ...children);
  Object.assign(made.dataset, { id: state.id, scope: state.in, lines: state.lines });
  return leadTo(made, state, passage);
}

/** Of the lines `[first, last]`, the first is chosen. Without any, the document opens at its start. */
export function placeLink(className, place, span, ...children) {
  const lines = span ? { line: String(span[0]), lines: span.join("-") } : {};
  return documentLink(className, place, { id: place.id, ...lines }, null, ...children);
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
