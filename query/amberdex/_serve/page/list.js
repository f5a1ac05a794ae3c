// The list of hits or of conversations, a page at a time.
import { current, go } from "./address.js";
import { call } from "./api.js";
import { hitCard, sessionCard } from "./cards.js";
import { clearFilters, filtersInUse } from "./controls.js";
import { button, find, items } from "./dom.js";
import { learnAccess } from "./key.js";
import { counted } from "./labels.js";
import { memoriesInWords, memoryCard, noMemories, showAboveMemories } from "./memories.js";
import { failureNotice, notice, patiently } from "./notices.js";
import { memoriesRequest, searchRequest, sessionsRequest } from "./requests.js";

const MOST_SCOPES_NAMED = 4;
const MODES = { hybrid: "words and meaning", lexical: "words", semantic: "meaning" };
const VIEWS = { sessions: sessionsRequest, memories: memoriesRequest };
const list = find("#list");
let pending = new AbortController();
let loading = Promise.resolve();
// The response of the last page shown.
let shown = null;

export const entries = () => [...list.querySelectorAll(".entry")];

/** Resolves once the list is that of the latest state. */
export async function listSettled() {
  for (let awaited; awaited !== loading; ) await (awaited = loading);
}

export function markOpenEntry() {
  const state = current();
  for (const entry of entries()) {
    const { id, scope, lines } = entry.dataset;
    entry.ariaCurrent = id === state.id && scope === state.in && lines === state.lines ? "true" : null;
  }
}

function scopesInWords(scopes) {
  const rest = scopes.length - MOST_SCOPES_NAMED;
  const names = rest > 1 ? [...scopes.slice(0, MOST_SCOPES_NAMED), `${rest} more scopes`] : scopes;
  return names.length ? names.join(", ") : "no scope, since none is open to you";
}

function summaryOf(result) {
  const where = scopesInWords(result.scopes);
  const count = list.children.length;
  const amount = (noun) => `${result.next_offset === null ? "" : "The first "}${counted(count, noun)}`;
  if (!count) return `Looked in ${where}`;
  if (result.memories) return `${memoriesInWords(result)} in ${where}`;
  if (result.sessions) return `${amount("conversation")} in ${where}`;
  return result.query.trim() ? `${amount("hit")} in ${where} · by ${MODES[result.mode]}` : `Newest first in ${where}`;
}

function remarksOf(result) {
  const others = [...Object.entries(result.spellings ?? {}), ...Object.entries(result.synonyms ?? {})];
  return [...others.map(([word, forms]) => `${word} also searched as: ${forms.join(", ")}`), ...result.warnings];
}

function emptyNotice(state) {
  if (state.view === "memories") return noMemories(state);
  const isFiltered = filtersInUse(state).length > 0;
  const clear = isFiltered && button("Clear the filters", clearFilters);
  if (state.view === "sessions") return notice("No conversations", isFiltered ? "None passes the filters." : "None is indexed here.", clear);
  const hasWeaker = state.q.trim() && state.confidence !== "weak";
  const weaker = hasWeaker && button("Show weak matches", () => go({ confidence: "weak" }));
  if (!state.q.trim()) return notice("Nothing to list", isFiltered && "No document passes the filters.", clear);
  return notice("Nothing fits", isFiltered ? "Try other words, or fewer filters." : "Try other words.", clear, weaker);
}

function empty() {
  shown = null;
  for (const selector of ["#list", "#summary", "#remarks"]) find(selector).replaceChildren();
}

function showPage(state, result, offset) {
  const cards = result.sessions?.map(sessionCard) ?? result.memories?.map(memoryCard) ?? result.hits.map((hit) => hitCard(hit, result));
  const earlier = offset ? [...find("#remarks").children].map((item) => item.textContent) : [];
  if (!offset) list.replaceChildren();
  list.append(...cards);
  shown = result;
  find("#summary").textContent = summaryOf(result);
  find("#summary").title = result.scopes.join("\n");
  find("#remarks").replaceChildren(...items([...new Set([...earlier, ...remarksOf(result)])]));
  find("#list-notice").replaceChildren(list.children.length ? "" : emptyNotice(state));
  markOpenEntry();
}

async function load(offset, signal) {
  const state = current();
  const say = (message) => {
    if (!offset) empty();
    find("#list-notice").replaceChildren(message);
  };
  // The entries of an earlier search must not be opened as this one's.
  list.inert = !offset;
  find("#more").hidden = true;
  learnAccess();
  if (!offset) showAboveMemories(state);
  try {
    const [route, request] = Object.hasOwn(VIEWS, state.view) ? [state.view, VIEWS[state.view]] : ["search", searchRequest];
    const result = await patiently(call(route, request(state, offset), signal), "Searching…", signal, say);
    // Pages of two builds would repeat or miss entries.
    if (offset && result.build_id !== shown.build_id) return await load(0, signal);
    showPage(state, result, offset);
    find("#more").hidden = result.next_offset === null;
  } catch (error) {
    if (signal.aborted) return;
    say(failureNotice(error, () => showList(offset)));
  }
  list.inert = false;
}

export function showList(offset = 0) {
  pending.abort();
  pending = new AbortController();
  loading = load(offset, pending.signal);
  return loading;
}

/** Searches again if the list is of another build than this one. */
export function catchUp(buildId) {
  if (shown && shown.build_id !== buildId) showList();
}

export async function showMore() {
  const count = entries().length;
  await showList(shown.next_offset);
  (entries()[count] ?? entries().at(-1))?.focus();
}
