// A hit or a conversation, as an entry of a list that opens it.
import { blank, DOCUMENT_FIELDS, leadTo } from "./address.js";
import { element } from "./dom.js";
import { counted, factsOf, isMessage, joined, moment, titleOf } from "./labels.js";
import { marked, rangesOf, wordsOf } from "./marks.js";
import { passageOf } from "./match.js";
import { editedFile } from "./places.js";

const BUILD_CHARS = 12;
const FILES_AT_FIRST = 6;

export const shortBuild = (result) => result.build_id.slice(0, BUILD_CHARS);

function link(className, item, fields, passage, ...children) {
  const made = element("a", className, ...children);
  const state = { ...blank(DOCUMENT_FIELDS), in: item.scope, archived: item.archived ? "1" : "", ...fields };
  Object.assign(made.dataset, { id: state.id, scope: state.in, lines: state.lines });
  return leadTo(made, state, passage);
}

/** `result` is the response that holds the hit: its lines are those of that build. */
export function hitLink(hit, result, className, ...children) {
  const hasLines = hit.start_line && !isMessage(hit);
  const lines = hasLines ? `${hit.start_line}-${hit.end_line}` : "";
  const fields = { id: hit.id, lines, mark: wordsOf(hit).join(" "), build: shortBuild(result) };
  return link(className, hit, fields, passageOf(hit), ...children);
}

/** What is only listed has no match, so it opens at its start. */
function startLink(item, id, className, ...children) {
  return link(className, item, { id }, null, ...children);
}

function turnLines(hit) {
  const labelled = [["Asked ", hit.asked], ["Corrected later ", hit.correction], ["Outcome ", hit.outcome]];
  return labelled.filter(([, text]) => text).map(([label, text]) => element("span", "facts turn", element("span", "label", label), text));
}

export function hitCard(hit, result) {
  const isRanked = Boolean(result.query.trim());
  const parts = [
    element("span", "heading",
      element("span", "name", titleOf(hit)),
      element("span", "kind", hit.kind),
      isRanked && element("span", `confidence ${hit.confidence}`, hit.confidence)),
    element("span", hit.kind === "code" ? "snippet code" : "snippet", marked(hit.snippet, rangesOf(hit))),
    turnLines(hit),
    element("span", "facts", factsOf(hit)),
    isRanked && element("span", "facts reason", hit.reason),
  ];
  const isAtAPlace = isRanked || isMessage(hit);
  return element("li", "card", isAtAPlace ? hitLink(hit, result, "entry", parts) : startLink(hit, hit.id, "entry", parts));
}

function editedFiles(session) {
  const links = session.files.map((path) => editedFile(session, path));
  const rest = links.splice(FILES_AT_FIRST);
  const folded = rest.length > 0 && element("details", "", element("summary", "", `${rest.length} more`), rest);
  return element("div", "files", "Edited", links, folded);
}

export function sessionCard(session) {
  const facts = [moment(session.ended_at), counted(session.messages, "message"), session.scope];
  const entry = startLink(session, session.first_id, "entry",
    element("span", "heading", element("span", "name", session.title ?? "Untitled conversation")),
    session.first_request !== session.title && session.first_request && element("span", "snippet request", session.first_request),
    session.last_reply && element("span", "snippet reply", element("span", "label", "Last reply "), session.last_reply),
    element("span", "facts", joined(facts, session.headless && "headless", session.archived && "archived")));
  return element("li", "card", entry, session.files.length > 0 && editedFiles(session));
}
