// A hit or a conversation, as an entry of a list that opens it.
import { element } from "./dom.js";
import { matchedWords, plain, snippetOf, withWordsMarked } from "./excerpts.js";
import { counted, day, isMessage, joined, moment, placeOf, titleOf } from "./labels.js";
import { passageOf } from "./match.js";
import { documentLink, editedFile, placeLink } from "./places.js";

const BUILD_CHARS = 12;
const FILES_AT_FIRST = 6;
const SPEAKERS = { user: "User", assistant: "Assistant", system: "System", tool: "Tool" };

export const shortBuild = (result) => result.build_id.slice(0, BUILD_CHARS);

/** `result` is the response that holds the hit: its lines are those of that build. */
export function hitLink(hit, result, className, ...children) {
  const hasLines = hit.start_line && !isMessage(hit);
  const lines = hasLines ? `${hit.start_line}-${hit.end_line}` : "";
  const fields = { id: hit.id, lines, mark: matchedWords(hit).join(" "), build: shortBuild(result) };
  return documentLink(className, hit, fields, passageOf(hit), ...children);
}

function speakerOf(hit) {
  const isDelegated = hit.id.endsWith(":report") || /(^|\/)subagents\//.test(hit.path);
  return isDelegated ? "Sub-agent" : (SPEAKERS[hit.role] ?? "Message");
}

const aside = (className, label, text) => text && element("span", `aside ${className}`, element("span", "label", label), " ", plain(text));

/** A conversation's title is the start of its first request, unless someone named it. */
const isTitle = (text, item) => Boolean(item.title) && text.startsWith(item.title.replace(/…$/, ""));

/** The scope tells hits apart only where there are several. */
function factsOf(hit, result) {
  const tags = hit.kind === "commit" || isMessage(hit) ? [] : hit.tags.map((tag) => `#${tag}`);
  const place = isMessage(hit) ? hit.branch && `branch ${hit.branch}` : [placeOf(hit), day(hit.updated_at)];
  return joined(place, result.scopes.length > 1 && hit.scope, hit.status, tags.join(" "), hit.archived && "archived");
}

export function hitCard(hit, result) {
  const isRanked = Boolean(result.query.trim());
  const words = matchedWords(hit);
  const isTheName = titleOf(hit).toLowerCase() === result.query.trim().toLowerCase();
  const title = withWordsMarked(titleOf(hit), [...words, isTheName ? titleOf(hit) : ""]);
  const name = isMessage(hit) ? [speakerOf(hit), " ", element("span", "when", moment(hit.updated_at))] : title;
  const parts = [
    element("span", "heading",
      element("span", "name", name),
      !isMessage(hit) && element("span", "kind", hit.kind),
      isRanked && Object.assign(element("span", `confidence ${hit.confidence}`, hit.confidence), { title: hit.reason })),
    element("span", hit.kind === "code" ? "snippet code" : "snippet", snippetOf(hit)),
    aside("warning", "Corrected later", hit.correction),
    aside("warning", "Overtaken", hit.overtaken),
    hit.asked && !isTitle(hit.asked, hit) && aside("", "Asked", hit.asked),
    aside("", "Outcome", hit.outcome),
    isMessage(hit) && element("span", "aside conversation", element("span", "label", "In"), " ", plain(titleOf(hit))),
    element("span", isMessage(hit) ? "facts branch" : "facts", withWordsMarked(factsOf(hit, result), hit.highlights.length || isMessage(hit) ? [] : words)),
  ];
  const isAtAPlace = isRanked || isMessage(hit);
  return element("li", "card", isAtAPlace ? hitLink(hit, result, "entry", parts) : placeLink("entry", hit, null, parts));
}

function editedFiles(session) {
  const links = session.files.map((path) => editedFile(session, path));
  const rest = links.splice(FILES_AT_FIRST);
  const folded = rest.length > 0 && element("details", "", element("summary", "", `${rest.length} more`), rest);
  return element("div", "files", "Edited", links, folded);
}

function spanOf({ started_at: start, ended_at: end }) {
  return day(start) === day(end) ? moment(start) : `${day(start)} to ${day(end)}`;
}

export function sessionCard(session) {
  const facts = [spanOf(session), counted(session.messages, "message"), session.scope];
  const entry = placeLink("entry", { ...session, id: session.first_id }, null,
    element("span", "heading", element("span", "name", plain(session.title ?? "Untitled conversation"))),
    session.first_request && session.first_request !== session.title && element("span", "snippet request", plain(session.first_request)),
    session.last_reply && element("span", "snippet reply", element("span", "label", "Last reply "), plain(session.last_reply)),
    element("span", "facts", joined(facts, session.headless && "run by a program", session.archived && "archived")));
  return element("li", "card", entry, session.files.length > 0 && editedFiles(session));
}
