// One linked turn, commit, memory or file, in a reader's words.
import { hitLink } from "./cards.js";
import { element } from "./dom.js";
import { quoted } from "./excerpts.js";
import { counted, day, isMessage, joined, linesInWords, placeOf, titleOf } from "./labels.js";
import { placeLink } from "./places.js";

// A passage is several lines joined, so only its start is sure to be found in its message.
const FINDABLE_CHARS = 40;
// A shorter request, such as "yes, do it", needs its conversation's title.
const TELLING_CHARS = 30;
const SUPERSEDED = /, but is superseded$/;
const TO_A_FILE = ["edited", "committed", "mentions"];

const size = ([first, last]) => last - first + 1;

export const warning = (text) => text && element("span", "outdated", text[0].toUpperCase() + text.slice(1));

/** Why an open memory or note no longer holds, if so. */
export function standing(found) {
  const later = found.superseded_by.flatMap((id) => [" ", placeLink("file", { ...found, id }, null, id)]);
  const faults = [
    later.length > 0 && element("span", "outdated", "Superseded by", later),
    warning(found.status === "Deprecated" && "deprecated"),
    warning(found.overtaken && `overtaken: it ${found.overtaken}`),
  ];
  return faults.some(Boolean) && element("p", "standing", faults);
}

function quote(label, id, text, entry, result) {
  const message = { ...entry, id, snippet: text.split("\n")[0].slice(0, FINDABLE_CHARS), highlights: [] };
  return hitLink(message, result, "link quote", element("span", "label", label), element("span", "words", quoted(text)));
}

/** What was asked, the reply that explains the edit, and the objection to it. Each leads to its own message. */
export function turnStory(entry, result) {
  const [replyId, reply] = entry.reply ? [entry.reply_id, entry.reply] : [entry.outcome_id, entry.outcome];
  const correction = entry.correction && quote("Corrected later", entry.correction_id, entry.correction, entry, result);
  correction?.classList.add("correction");
  return element("li", "story",
    // Where a program wrote the request, the turn starts with the agent's words.
    quote(entry.role === "user" ? "Asked" : "The agent began", entry.id, entry.snippet, entry, result),
    reply && quote("The agent replied", replyId, reply, entry, result),
    correction,
    element("p", "facts", joined(day(entry.updated_at), entry.branch && `on ${entry.branch}`, entry.archived && "archived")),
    entry.confidence !== "strong" && element("p", "facts", `Inferred: it ${entry.reason}.`),
    warning(entry.overtaken));
}

function shortTurn(entry, result) {
  const subject = entry.snippet.length < TELLING_CHARS && entry.title !== entry.snippet && `in “${titleOf(entry)}”`;
  return hitLink({ ...entry, snippet: "" }, result, "link",
    element("span", "name words", quoted(entry.snippet)),
    element("span", "facts", joined(day(entry.updated_at), subject, entry.correction && "corrected later", entry.archived && "archived", entry.overtaken)));
}

function memoryOrNote(entry, result) {
  const isSuperseded = SUPERSEDED.test(entry.reason);
  return hitLink(entry, result, "link",
    entry.title !== entry.id && element("span", "name", titleOf(entry)),
    element("span", "words", quoted(entry.snippet)),
    element("span", "facts", joined(entry.kind === "memory" ? "Memory" : entry.path, entry.reason.replace(SUPERSEDED, ""), day(entry.updated_at))),
    warning(isSuperseded ? "superseded" : entry.overtaken));
}

function fileAtItsLines(entry) {
  const longest = entry.lines.reduce((best, range) => (size(range) > size(best) ? range : best));
  const rest = entry.lines.length - 1;
  return placeLink("link", entry, longest,
    element("span", "name", entry.path),
    element("span", "facts", linesInWords(longest), rest > 0 && ` and ${counted(rest, "other place")}`),
    warning(entry.reason.endsWith("has changed") && "changed since it was cited"));
}

function linkOf(entry, result) {
  if (TO_A_FILE.includes(entry.relation) && entry.lines.length) return fileAtItsLines(entry);
  if (entry.relation === "mentioned_by") return memoryOrNote(entry, result);
  if (isMessage(entry)) return shortTurn(entry, result);
  const facts = element("span", "facts", joined(placeOf(entry), day(entry.updated_at), entry.archived && "archived", entry.overtaken));
  return hitLink(entry, result, "link", element("span", "name", titleOf(entry)), facts);
}

export function shortStory(entry, result) {
  const link = linkOf(entry, result);
  link.title = entry.reason;
  return element("li", "", link);
}
