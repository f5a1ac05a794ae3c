// Choosing a line of the open file by pointer or by keys, and marking the lines whose story is known.
import { amend, current } from "./address.js";
import { find } from "./dom.js";

// A key that is held down passes many lines, and only the last is asked about.
const PAUSE_MS = 100;
const reader = find("#reader");
const pane = find("#text");
let [chosen, stories, timer] = [null, {}, null];
let onChoice = () => {};

export const covers = (ranges, line) => ranges.some(([first, last]) => first <= line && line <= last);

const rows = () => [...pane.querySelectorAll(".line.choosable")];
const rowAt = (line) => pane.querySelector(`.choosable[data-line="${line}"]`);

export function markRow(row) {
  const line = Number(row.dataset.line);
  row.ariaCurrent = line === chosen ? "true" : null;
  row.classList.toggle("talked", covers(stories.edited_in ?? [], line));
  row.classList.toggle("cited", covers(stories.mentioned_by ?? [], line));
}

/** `lines` has ranges by relation. */
export function markStories(lines) {
  stories = lines;
  rows().forEach(markRow);
}

function setChosen(line) {
  const before = rowAt(chosen);
  chosen = line;
  reader.classList.toggle("has-line", line !== null);
  for (const row of [before, rowAt(line)]) if (row) markRow(row);
}

/** For a document that is being opened. The listener is given each later choice, which may be null. */
export function startChoosing(line, listener) {
  clearTimeout(timer);
  [stories, onChoice] = [{}, listener];
  setChosen(line);
}

/** The choice takes the place of the present step of the history, so that Back comes to it and not through it. */
export function choose(line, pause = 0) {
  setChosen(line);
  rowAt(line)?.scrollIntoView({ block: "nearest" });
  const { id } = current();
  const announce = () => {
    if (current().id !== id) return;
    amend({ line: String(line ?? "") });
    onChoice(line);
  };
  clearTimeout(timer);
  if (pause) timer = setTimeout(announce, pause);
  else announce();
}

function isInView(row) {
  const [own, frame] = [row.getBoundingClientRect(), pane.getBoundingClientRect()];
  return own.bottom > frame.top + 1 && own.top < frame.bottom;
}

/** After scrolling away from the chosen line, the arrows start again from what is in view. */
function step(by) {
  const present = rowAt(chosen);
  if (present && isInView(present)) return rowAt(chosen + by) ?? present;
  return [pane.querySelector(".choosable:has(.spot)"), ...rows()].find((row) => row && isInView(row));
}

function onKey(event) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.altKey);
  if (!isPlain || event.target !== pane || !pane.querySelector(".choosable")) return;
  if (event.key === "Enter" && chosen !== null) find("#related").focus();
  else if (!by && event.key !== "Enter") return;
  else if (step(by)) choose(Number(step(by).dataset.line), PAUSE_MS);
  event.preventDefault();
}

export function watchLineChoice() {
  pane.addEventListener("keydown", onKey);
  pane.addEventListener("click", ({ target }) => {
    const row = target.closest(".choosable");
    if (row && getSelection().isCollapsed) choose(Number(row.dataset.line));
  });
  // From a line's history, Escape leads back to the line. Only from there does it close the file.
  find("#related").addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || chosen === null) return;
    event.stopPropagation();
    pane.focus();
  });
}
