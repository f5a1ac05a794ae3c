// What a new conversation is told: to read, with a link to each source, and as the agent gets it.
import { call } from "./api.js";
import { element, find } from "./dom.js";
import { quoted } from "./excerpts.js";
import { day, joined } from "./labels.js";
import { fill } from "./notices.js";
import { placeLink } from "./places.js";
import { warning } from "./stories.js";

const GLOBAL_SCOPE = "user:default";
const [RULES, WORK, OPEN] = ["Standing rules", "Last work", "Left open"];
const TYPES = {
  rule: [RULES],
  said: [RULES, "said in a conversation"],
  excerpt: [RULES, "from a longer memory"],
  work: [WORK],
  unanswered: [OPEN, "a request that was not finished"],
  step: [OPEN, "to do"],
  question: [OPEN, "the agent asked"],
  issue: [OPEN, "issue"],
};
const box = find("#brief");
let pending = new AbortController();

const typeOf = (entry) => TYPES[entry.type] ?? [OPEN, entry.type];

function entryOf(entry) {
  const isWork = entry.type === "work";
  return element("li", "", placeLink("link", entry, null,
    isWork && element("span", "name", quoted(entry.title ?? entry.asked ?? "")),
    element("span", "words", quoted(entry.text)),
    element("span", "facts", joined(typeOf(entry)[1], entry.kind !== "message" && entry.id, day(entry.updated_at), entry.branch && `on ${entry.branch}`)),
    warning(entry.overtaken)));
}

function contentOf(brief) {
  // An agent works in one project, so none is told of several together.
  const projects = brief.scopes.filter((scope) => scope !== GLOBAL_SCOPE && scope.startsWith("project:"));
  if (projects.length > 1) return [element("p", "facts", "Each project has a brief of its own. Choose its scope above to see it.")];
  if (!brief.entries.length) return [element("p", "facts", "Nothing yet. There is no rule, conversation or open issue to tell of.")];
  const groups = Map.groupBy(brief.entries, (entry) => typeOf(entry)[0]);
  const exact = element("details", "",
    element("summary", "", "Exactly as an agent gets it"),
    element("pre", "", brief.text),
    element("p", "facts", "At the start of a conversation, what the agent has loaded by itself is left out, and the next entries take its room."));
  return [...[...groups].flatMap(([heading, entries]) => [element("h3", "", heading), element("ul", "", entries.map(entryOf))]), exact];
}

/** Without a `visibility` there is none to show. An agent always gets the global memories too. */
export async function showBrief(visibility) {
  pending.abort();
  const { signal } = (pending = new AbortController());
  if (!visibility) return box.replaceChildren();
  const request = { ...visibility, include_global: true, include_archived: false };
  await fill(box, async () => contentOf(await call("brief", request, signal)), signal);
}
