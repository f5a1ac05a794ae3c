// The open document: loading it, and going to its match, its start and its end.
import { amend, blank, current, DOCUMENT_FIELDS, go, quotedPassage } from "./address.js";
import { shortBuild } from "./cards.js";
import { conversationView } from "./conversation.js";
import { wholeDocument } from "./documents.js";
import { find, isShown, items } from "./dom.js";
import { isMessage } from "./labels.js";
import { linesView, watchLines } from "./lines.js";
import { catchUp, entries } from "./list.js";
import { finderOf } from "./marks.js";
import { failureNotice, patiently } from "./notices.js";
import { showRelated } from "./related.js";
import { documentVisibility } from "./requests.js";
import { showAround } from "./scroller.js";

const REBUILT = "The index was rebuilt after this hit was found, so this is the new text.";
const reader = find("#reader");
const pane = find("#text");
let pending = new AbortController();
let scrolling = new AbortController();
let view = null;

export const closeReader = () => go(blank(DOCUMENT_FIELDS), { passage: null });

const say = (message) => pane.replaceChildren(message);

function showRelatedAlone(isAlone) {
  reader.classList.toggle("related-alone", isAlone);
  find("#show-related").ariaExpanded = String(isAlone);
}

function wantedOf(state, found) {
  const isStale = Boolean(state.build) && state.build !== shortBuild(found);
  const at = /^\d+$/.test(state.at) && Number(state.at) < found.text.length ? Number(state.at) : null;
  return {
    isStale,
    at: isStale ? null : at,
    lines: /^(\d+)-(\d+)$/.exec(state.lines)?.slice(1).map(Number),
    passage: quotedPassage(),
    findRanges: finderOf(state.mark.split(" ").filter(Boolean)),
  };
}

function scrollToMatch() {
  const [spot, passage] = [pane.querySelector(".spot"), pane.querySelector(".found")];
  pane.scrollTop = 0;
  (spot ?? passage)?.scrollIntoView({ block: spot ? "center" : "start" });
}

async function moveTo(index, scroll) {
  scrolling.abort();
  scrolling = new AbortController();
  const signal = AbortSignal.any([pending.signal, scrolling.signal]);
  showRelatedAlone(false);
  try {
    await patiently(showAround(pane, view.run, index, signal), "Loading…", signal, say);
    scroll();
  } catch (error) {
    if (!signal.aborted) say(failureNotice(error, () => moveTo(index, scroll)));
  }
}

async function load(state, signal) {
  const visibility = documentVisibility(state);
  const found = await wholeDocument(state.id, visibility, signal);
  const wanted = wantedOf(state, found);
  const inScope = { ...visibility, scopes: [found.scope], all_scopes: false, include_global: false };
  const loaded = isMessage(found) ? await conversationView(found, wanted, inScope, signal) : linesView(found, wanted);
  signal.throwIfAborted();
  view = loaded;
  find("#title").textContent = view.title;
  find("#facts").textContent = view.facts;
  find("#reader-remarks").replaceChildren(...items(wanted.isStale ? [REBUILT, ...found.warnings] : found.warnings));
  find("#to-match").hidden = view.spot === null && view.focus === 0;
  reader.dataset.style = view.style;
  document.title = `${view.title} · amberdex`;
  // Whoever is sent the link lacks the passage, so it gets the exact place.
  if (view.spot !== null && !wanted.isStale) amend({ at: String(view.spot) });
  catchUp(found.build_id);
  showRelated(view, { ...inScope, include_archived: Boolean(state.archived || state.archive) }, signal);
}

export async function showReader() {
  const state = current();
  const hadFocus = reader.contains(document.activeElement);
  const opener = entries().find((entry) => entry.ariaCurrent);
  pending.abort();
  const { signal } = (pending = new AbortController());
  view = null;
  delete reader.dataset.style;
  for (const selector of ["#title", "#facts", "#reader-remarks", "#text", "#related"]) find(selector).replaceChildren();
  showRelatedAlone(false);
  reader.hidden = !state.id;
  if (!state.id) {
    if (hadFocus) (opener ?? entries()[0] ?? find("[name=q]")).focus();
    return;
  }
  if (!document.activeElement.matches("#controls *, #key") || !isShown(find("#controls"))) pane.focus();
  try {
    await patiently(load(state, signal), "Opening…", signal, say);
    await (view.arrive?.(pane, moveTo, scrollToMatch) ?? moveTo(view.focus, scrollToMatch));
  } catch (error) {
    if (signal.aborted) return;
    find("#title").textContent = state.id;
    say(failureNotice(error, showReader));
  }
}

export function watchReader() {
  watchLines();
  find("#close").addEventListener("click", closeReader);
  find("#to-match").addEventListener("click", () => moveTo(view.focus, scrollToMatch));
  find("#to-start").addEventListener("click", () => moveTo(0, () => pane.scrollTo(0, 0)));
  find("#to-end").addEventListener("click", () => moveTo(view.run.count - 1, () => pane.scrollTo(0, pane.scrollHeight)));
  find("#show-related").addEventListener("click", () => showRelatedAlone(!reader.classList.contains("related-alone")));
  pane.addEventListener("keydown", (event) => {
    const tool = { Home: "#to-start", End: "#to-end" }[event.key];
    if (!tool || !view || event.shiftKey) return;
    event.preventDefault();
    find(tool).click();
  });
}
