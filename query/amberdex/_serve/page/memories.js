// A memory or a said rule as an entry of the list, and what is said when there is none.
import { current, go } from "./address.js";
import { showBrief } from "./brief.js";
import { element, find } from "./dom.js";
import { quoted } from "./excerpts.js";
import { day, joined, titleOf } from "./labels.js";
import { notice } from "./notices.js";
import { missingFile, placeLink } from "./places.js";
import { memoriesRequest } from "./requests.js";

// Each one's label, and what that means.
const ORIGINS = {
  personal: ["Personal", "Yours alone, in this project"],
  shared: ["Shared", "In the project's files, for the whole team"],
  global: ["Global", "Yours, in all projects"],
  tool: ["Another tool's", "Read from another tool's or an agent's own memory"],
  said: ["Said in a conversation", "Nobody saved it. amberdex rules can keep or dismiss it."],
};

const badge = (className, text) => element("span", `badge ${className}`, text);

function citation(cite) {
  if (cite.id === null) return missingFile(cite.path, cite.is_gone ? "is gone" : undefined);
  const span = cite.start_line && [cite.start_line, cite.end_line];
  const lines = span ? `:${[...new Set(span)].join("-")}` : "";
  return placeLink("file", cite, span, cite.path + lines, cite.has_changed && element("span", "changed", " has changed"));
}

function successors(memory) {
  const links = memory.superseded_by.map((id) => placeLink("file", { ...memory, id }, null, id));
  return links.length > 0 && element("div", "files", "Replaced by", links);
}

export function memoryCard(memory) {
  const [label, meaning = ""] = ORIGINS[memory.origin] ?? [memory.origin];
  const isSaid = memory.origin === "said";
  const faults = [memory.superseded && "Superseded", memory.status === "Deprecated" && "Deprecated", memory.overtaken && "Overtaken"].filter(Boolean);
  const hasTitle = !isSaid && memory.title && memory.title !== memory.id;
  const text = hasTitle ? memory.text.replace(/^# .*\n+/, "") : memory.text;
  const tags = isSaid ? [] : memory.tags.map((tag) => `#${tag}`);
  const why = isSaid && memory.superseded ? "A memory or a later rule has taken its place." : !memory.cites.length && memory.overtaken;
  const entry = placeLink("entry", memory, null,
    element("span", "badges", Object.assign(badge("", label), { title: meaning }), faults.map((fault) => badge("fault", fault)), memory.archived && badge("", "Archived")),
    hasTitle && element("span", "heading", element("span", "name", titleOf(memory))),
    element("span", "snippet words", quoted(text), memory.truncated && "…"),
    why && element("span", "outdated", why),
    element("span", "facts", joined(day(memory.updated_at), memory.scope, !isSaid && memory.id, memory.status !== "Deprecated" && memory.status, tags.join(" "))));
  const cites = memory.cites.length > 0 && element("div", "files", "Cites", memory.cites.map(citation));
  return element("li", faults.length ? "card memory stale" : "card memory", entry, cites, successors(memory));
}

export function memoriesInWords({ total, outdated }) {
  const amount = `${total.toLocaleString("en")} ${total === 1 ? "memory or rule" : "memories and rules"}`;
  return current().outdated ? `${outdated.toLocaleString("en")} outdated, of ${amount}` : amount + (outdated ? `, ${outdated.toLocaleString("en")} of them outdated,` : "");
}

/** The brief, and the switch for the list. */
export function showAboveMemories(state) {
  const isShown = state.view === "memories";
  const only = find("#only-outdated");
  find("#known").hidden = !isShown;
  only.ariaPressed = String(Boolean(state.outdated));
  only.onclick = () => go({ outdated: state.outdated ? "" : "1" });
  const { limit, outdated, ...visibility } = memoriesRequest(state, 0);
  showBrief(isShown && visibility);
}

export function noMemories(state) {
  if (state.outdated) return notice("Nothing is outdated", "No memory is overtaken, superseded or deprecated.");
  const made = notice("No memories yet", "Tell your agent to remember something, or save it yourself. Later conversations start with it.");
  made.append(
    element("pre", "command", 'amberdex remember "Amounts are whole cents."'),
    element("p", "", "Add ", element("code", "", "--path FILE:LINE"), " to tie it to some code, or ", element("code", "", "--shared"), " for the team."));
  return made;
}
