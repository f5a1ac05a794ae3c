// The list of hits or of conversations, a page at a time.
import { current, go } from "./address.js";
import { call, watchBuilds } from "./api.js";
import { hitCard, sessionCard } from "./cards.js";
import { clearFilters, filtersInUse } from "./controls.js";
import { button, find, isShown, items } from "./dom.js";
import { learnAccess } from "./key.js";
import { counted } from "./labels.js";
import { memoriesInWords, memoryCard, noMemories, showAboveMemories } from "./memories.js";
import { failureNotice, notice, patiently } from "./notices.js";
import { memoriesRequest, PAGE_SIZE, searchRequest, sessionsRequest } from "./requests.js";
import { placeLeft, rememberPlaceOf } from "./steps.js";

const MOST_SCOPES_NAMED = 4;
const MOST_AT_ONCE = 100;
const REBUILT = "The index was rebuilt, so this list is new.";
const UNDATED = "With Since or Until, whatever has no date is left out, as most code and many notes are.";
const MODES = { hybrid: "words and meaning", lexical: "words", semantic: "meaning" };
const VIEWS = { sessions: sessionsRequest, memories: memoriesRequest };
const list = find("#list");
const finder = find("#finder");
let pending = new AbortController();
let loading = Promise.resolve();
// The response of the last page shown.
let shown = null;
let isLoading = false;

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

function remarksOf(state, result) {
  const others = [...Object.entries(result.spellings ?? {}), ...Object.entries(result.synonyms ?? {})];
  return [
    ...others.map(([word, forms]) => `${word} also searched as: ${forms.join(", ")}`),
    state.weak && "Weak matches are shown, for this search only.",
    result.hits && (state.since || state.until) && UNDATED,
    ...result.warnings,
  ].filter(Boolean);
}

function emptyNotice(state) {
  if (state.view === "memories") return noMemories(state);
  const isFiltered = filtersInUse(state).length > 0;
  const clear = isFiltered && button("Clear the filters", clearFilters);
  if (state.view === "sessions") return notice("No conversations", isFiltered ? "None passes the filters." : "None is indexed here.", clear);
  const hasWeaker = state.q.trim() && state.confidence !== "weak" && !state.weak;
  const weaker = hasWeaker && button("Show weak matches", () => go({ weak: "1" }));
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
  find("#remarks").replaceChildren(...items([...new Set([...earlier, ...remarksOf(state, result)])]));
  find("#list-notice").replaceChildren(list.children.length ? "" : emptyNotice(state));
  markOpenEntry();
}

/** How much is shown, and which entry is at the top. */
function place() {
  if (!shown || isLoading) return undefined;
  const top = finder.getBoundingClientRect().top;
  const anchor = finder.scrollTop > 0 && entries().find((entry) => entry.getBoundingClientRect().bottom > top);
  return {
    count: list.children.length,
    scrollTop: finder.scrollTop,
    anchor: anchor && { id: anchor.dataset.id, index: entries().indexOf(anchor), top: anchor.getBoundingClientRect().top },
  };
}

/** The entry of that document, or the one that has taken its place. */
const entryLike = ({ id, index }) => [entries()[index], ...entries()].find((entry) => entry?.dataset.id === id) ?? entries()[index];

function returnTo({ scrollTop, anchor }) {
  finder.scrollTop = scrollTop;
  const entry = anchor && entryLike(anchor);
  if (entry) finder.scrollTop += entry.getBoundingClientRect().top - anchor.top;
}

/** The pages from `offset` up to `count` entries, all of one build. */
async function pagesOf(state, offset, count, signal) {
  const [route, request] = Object.hasOwn(VIEWS, state.view) ? [state.view, VIEWS[state.view]] : ["search", searchRequest];
  const pages = [];
  for (let next = offset; next !== null && next < count; next = pages.at(-1).result.next_offset) {
    const result = await call(route, { ...request(state, next), limit: Math.min(count - next, MOST_AT_ONCE) }, signal);
    // Pages of two builds would repeat or miss entries.
    if (next && result.build_id !== (pages[0]?.result ?? shown).build_id) return pagesOf(state, 0, count, signal);
    pages.push({ result, offset: next });
  }
  return pages;
}

/** `left` is a place to return to. With `isSameSearch`, the entries on show are of this search too. */
async function load({ offset = 0, left, isSameSearch }, signal) {
  const state = current();
  const build = isSameSearch && shown?.build_id;
  const focused = entries().find((entry) => entry === document.activeElement);
  const focus = focused && isSameSearch && { id: focused.dataset.id, index: entries().indexOf(focused) };
  const say = (message) => {
    if (!offset) empty();
    find("#list-notice").replaceChildren(message);
  };
  // The entries of an earlier search must not be opened as this one's.
  list.inert = !isSameSearch;
  isLoading = find("#more").hidden = true;
  learnAccess();
  if (!offset) showAboveMemories(state);
  try {
    const count = Math.max(offset + PAGE_SIZE, left?.count ?? 0);
    const pages = await patiently(pagesOf(state, offset, count, signal), "Searching…", signal, say);
    for (const page of pages) showPage(state, page.result, page.offset);
    if (build && build !== shown.build_id) find("#remarks").prepend(...items([REBUILT]));
    find("#more").hidden = shown.next_offset === null;
    if (left && !pages[0].offset) returnTo(left);
    if (focus && [document.body, find("#summary")].includes(document.activeElement)) entryLike(focus)?.focus({ preventScroll: true });
  } catch (error) {
    if (signal.aborted) return;
    say(failureNotice(error, () => start({ offset, left, isSameSearch }), filtersInUse(state).length > 0 && button("Clear the filters", clearFilters)));
  }
  isLoading = list.inert = false;
}

function start(options) {
  pending.abort();
  pending = new AbortController();
  loading = load(options, pending.signal);
  return loading;
}

export const showList = () => start({ left: placeLeft("list") });

/** Asks for the same list anew, and keeps the place in it. */
export const refreshList = () => start({ left: place(), isSameSearch: Boolean(shown) && !list.inert });

/** For a step of the history that has the list which is on show. */
export function returnToList() {
  const left = placeLeft("list");
  if (left && !isLoading) left.count > list.children.length ? showList() : returnTo(left);
}

export async function showMore() {
  const count = entries().length;
  await start({ offset: shown.next_offset, left: place(), isSameSearch: true });
  if (isShown(list)) (entries()[count] ?? entries().at(-1))?.focus();
}

export function watchList() {
  rememberPlaceOf("list", place);
  watchBuilds((build) => shown && !isLoading && build !== shown.build_id && refreshList());
  find("#more").addEventListener("click", showMore);
}
