// A document as numbered lines or, if it is Markdown, rendered, with the hit's lines and words marked.
import { current, go } from "./address.js";
import { paint, spansByLine } from "./colours.js";
import { element, find } from "./dom.js";
import { factsOf, titleOf } from "./labels.js";
import { markRow, watchLineChoice } from "./line_choice.js";
import { markdown } from "./markdown.js";
import { marked } from "./marks.js";
import { locate } from "./match.js";
import { standing } from "./stories.js";

const LINES_AT_ONCE = 500;
const MOST_HANG = 14;
const MOST_CHARS_RENDERED = 100_000;

function offsetsOf(lines) {
  const offsets = [0];
  for (const line of lines) offsets.push(offsets.at(-1) + line.length + 1);
  return offsets;
}

const isHeading = (found, text) => ["note", "memory"].includes(found.kind) && /^#{1,6} /.test(text);

function canBeRendered(found) {
  const isMarkdown = found.language === "markdown" || (found.kind === "memory" && !found.language);
  return isMarkdown && found.text.length <= MOST_CHARS_RENDERED;
}

/** `band` has the hit's first and last line, from 0. */
function rendered(found, findRanges, spot, band) {
  const made = markdown(found.text, { findRanges, spot });
  for (const block of band ? made.children : []) block.classList.toggle("found", block.dataset.from <= band[1] && block.dataset.to > band[0]);
  return made;
}

/** `wanted` has the hit's `lines`, `passage` and `findRanges`, the offset `at` of a link, and `isStale`. */
export function linesView(found, wanted) {
  const lines = found.text.replace(/\n$/, "").split("\n");
  const offsets = offsetsOf(lines);
  // A record stands on one line of its file, so its own lines count from 1.
  const isInFile = found.start_line !== null && found.end_line - found.start_line + 1 === lines.length;
  const first = isInFile ? found.start_line : 1;
  const [from, to] = isInFile && wanted.lines ? wanted.lines.map((line) => line - first) : [];
  const hasBand = !wanted.isStale && from >= 0 && from <= to && to < lines.length;
  const within = hasBand ? [offsets[from], offsets[to + 1] - 1] : null;
  const isAFile = isInFile && found.kind !== "commit" && (lines.length > 1 || found.id === found.path);
  const state = current();
  const chosen = isAFile && /^\d+$/.test(state.line) && state.line - first in lines ? Number(state.line) : null;
  const isRendered = canBeRendered(found) && chosen === null && !state.numbered;
  const colours = found.kind === "code" && spansByLine(found.text, found.language);
  const spot = chosen !== null ? offsets[chosen - first] : wanted.at ?? locate(found.text, { ...wanted, within, near: offsets[from] });
  const focus = spot === null ? 0 : Math.min(offsets.findLastIndex((offset) => offset <= spot), lines.length - 1);

  function row(index) {
    const text = lines[index].replace(/\r$/, "");
    const column = spot !== null && index === focus ? Math.min(spot - offsets[index], text.length) : null;
    const content = marked(text, wanted.findRanges(text), column);
    const made = element("div", "line", element("span", isHeading(found, text) ? "title" : "", content));
    made.dataset.line = first + index;
    made.style.setProperty("--hang", `${Math.min(/^ */.exec(text)[0].length + 2, MOST_HANG)}ch`);
    made.classList.toggle("found", hasBand && lines.length > 1 && from <= index && index <= to);
    made.classList.toggle("choosable", isAFile);
    markRow(made);
    if (colours) colours.then((spans) => paint(made.firstChild, spans[index]));
    return made;
  }

  function render(start, end) {
    const rows = isRendered
      ? [rendered(found, wanted.findRanges, spot, hasBand && to - from + 1 < lines.length && [from, to])]
      : lines.slice(start, end).map((_, index) => row(start + index));
    const properties = found.properties && element("p", "properties", marked(found.properties, wanted.findRanges(found.properties)));
    return start === 0 ? [standing(found), properties, ...rows].filter(Boolean) : rows;
  }

  const file = isAFile && !isRendered ? found : null;
  const plainStyle = found.kind === "code" ? "code" : "prose";
  return {
    title: titleOf(found),
    facts: factsOf(found, found.kind === "commit" ? `commit ${found.id}` : found.path !== found.title && found.path),
    style: isRendered ? "rendered" : canBeRendered(found) ? "numbered" : plainStyle,
    run: { count: isRendered ? 1 : lines.length, step: LINES_AT_ONCE, noun: "lines", render },
    focus: isRendered ? 0 : focus,
    spot,
    subject: found.id,
    file,
    line: chosen,
    matchedLine: file && spot !== null ? first + focus : null,
  };
}

export function watchLines() {
  watchLineChoice();
  find("#as-lines").addEventListener("click", () => go({ numbered: "1" }));
  find("#as-rendered").addEventListener("click", () => go({ numbered: "", line: "" }));
}
