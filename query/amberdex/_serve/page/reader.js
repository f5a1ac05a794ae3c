// The open document: loading it, and going to its match, its start and its end.
import { amend, blank, current, DOCUMENT_FIELDS, go, quotedPassage } from "./address.js";
import { watchBuilds } from "./api.js";
import { shortBuild } from "./cards.js";
import { conversationView } from "./conversation.js";
import { wholeDocument } from "./documents.js";
import { find, items } from "./dom.js";
import { withWordsMarked } from "./excerpts.js";
import { isMessage } from "./labels.js";
import { choose } from "./line_choice.js";
import { linesView, watchLines } from "./lines.js";
import { entries } from "./list.js";
import { finderOf } from "./marks.js";
import { failureNotice, patiently } from "./notices.js";
import { indexed, placeIn, presentIndex, scrollToRow } from "./reading_place.js";
import { showRelated } from "./related.js";
import { documentVisibility } from "./requests.js";
import { showAround } from "./scroller.js";
import { leaveStep, placeLeft, rememberPlaceOf } from "./steps.js";

const REBUILT = "The index was rebuilt after this hit was found, so this is the new text.";
const REBUILT_MEANWHILE = "The index was rebuilt while you read, so this is the new text.";
const reader = find("#reader");
const pane = find("#text");
let pending = new AbortController();
let scrolling = new AbortController();
let view = null;
// The build of the open document, from its first answer on.
let build = null;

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

async function arrive() {
  const [left, shown] = [placeLeft("reader"), view];
  if (!left) return moveTo(view.focus, scrollToMatch);
  const index = (await presentIndex(left, view.run)) ?? left.index;
  if (view === shown) await moveTo(Math.min(index, view.run.count - 1), () => scrollToRow(pane, index, left.top));
}

async function load(state, isRebuilt, signal) {
  const visibility = documentVisibility(state);
  const found = await wholeDocument(state.id, visibility, signal);
  build = found.build_id;
  const wanted = wantedOf(state, found);
  const inScope = { ...visibility, scopes: [found.scope], all_scopes: false, include_global: false };
  const loaded = isMessage(found) ? await conversationView(found, wanted, inScope, signal) : linesView(found, wanted);
  signal.throwIfAborted();
  view = Object.assign(loaded, { run: indexed(loaded.run) });
  find("#title").replaceChildren(...withWordsMarked(view.title, isMessage(found) ? [] : state.mark.split(" ")));
  find("#facts").textContent = view.facts;
  const news = isRebuilt ? REBUILT_MEANWHILE : wanted.isStale && REBUILT;
  find("#reader-remarks").replaceChildren(...items([news, ...found.warnings].filter(Boolean)));
  find("#to-match").hidden = view.spot === null && view.focus === 0;
  reader.dataset.style = view.style;
  document.title = `${view.title} · amberdex`;
  // Whoever is sent the link lacks the passage, so it gets the exact place.
  if (view.spot !== null && !wanted.isStale) amend({ at: String(view.spot) });
  showRelated(view, { ...inScope, include_archived: Boolean(state.archived || state.archive) }, signal);
}

export async function showReader({ isRebuilt = false } = {}) {
  const state = current();
  const hadFocus = reader.contains(document.activeElement);
  const opener = entries().find((entry) => entry.ariaCurrent);
  pending.abort();
  const { signal } = (pending = new AbortController());
  view = build = null;
  delete reader.dataset.style;
  for (const selector of ["#title", "#facts", "#reader-remarks", "#text", "#related"]) find(selector).replaceChildren();
  showRelatedAlone(false);
  reader.hidden = !state.id;
  if (!state.id) {
    if (hadFocus) (opener ?? entries()[0] ?? find("[name=q]")).focus();
    return;
  }
  if (!isRebuilt) pane.focus();
  try {
    await patiently(load(state, isRebuilt, signal), "Opening…", signal, say);
    await (view.arrive?.(pane, moveTo, scrollToMatch) ?? arrive());
  } catch (error) {
    if (signal.aborted) return;
    find("#title").textContent = "Not opened";
    say(failureNotice(error, () => showReader()));
  }
}

/** For a step of the history that has the document which is on show. */
export const returnToReader = () => view && (view.arrive ? showReader() : arrive());

/** Reads the new build at the same words, and chooses the line that was chosen, whatever its number is now. */
async function reopen() {
  const { line, lines, at } = current();
  const row = line && pane.querySelector(".line[aria-current]");
  const chosen = row && placeIn(pane, row);
  // The link's lines and offset are those of the build that was read.
  if (!current().build && (lines || at)) amend({ build: shortBuild({ build_id: build }) });
  if (line) amend({ line: "", numbered: "1" });
  leaveStep();
  await showReader({ isRebuilt: true });
  const shown = view;
  const index = chosen && shown?.file ? await presentIndex(chosen, shown.run) : null;
  if (index !== null && view === shown) choose(shown.file.start_line + index);
}

export function watchReader() {
  watchLines();
  rememberPlaceOf("reader", () => (view?.arrive ? undefined : placeIn(pane)));
  watchBuilds((latest) => build && latest !== build && reopen());
  find("#skip").addEventListener("click", () => pane.focus());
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
