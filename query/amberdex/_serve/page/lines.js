// A document as numbered lines, with the hit's lines and words marked.
import { element } from "./dom.js";
import { factsOf, titleOf } from "./labels.js";
import { marked } from "./marks.js";
import { locate } from "./match.js";

const LINES_AT_ONCE = 500;
const MOST_HANG = 14;

function offsetsOf(lines) {
  const offsets = [0];
  for (const line of lines) offsets.push(offsets.at(-1) + line.length + 1);
  return offsets;
}

const isHeading = (found, text) => ["note", "memory"].includes(found.kind) && /^#{1,6} /.test(text);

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
  const spot = wanted.at ?? locate(found.text, { ...wanted, within, near: offsets[from] });
  const focus = spot === null ? 0 : Math.min(offsets.findLastIndex((offset) => offset <= spot), lines.length - 1);

  function row(index) {
    const text = lines[index].replace(/\r$/, "");
    const column = spot !== null && index === focus ? Math.min(spot - offsets[index], text.length) : null;
    const content = marked(text, wanted.findRanges(text), column);
    const made = element("div", "line", element("span", isHeading(found, text) ? "title" : "", content));
    made.dataset.line = first + index;
    made.style.setProperty("--hang", `${Math.min(/^ */.exec(text)[0].length + 2, MOST_HANG)}ch`);
    made.classList.toggle("found", hasBand && lines.length > 1 && from <= index && index <= to);
    return made;
  }

  function render(start, end) {
    const rows = lines.slice(start, end).map((_, index) => row(start + index));
    const properties = start === 0 && found.properties;
    return properties ? [element("p", "properties", marked(properties, wanted.findRanges(properties))), ...rows] : rows;
  }

  const isOfTheFile = isInFile && lines.length > 1;
  return {
    title: titleOf(found),
    facts: factsOf(found, found.kind === "commit" ? `commit ${found.id}` : found.path !== found.title && found.path),
    style: found.kind === "code" ? "code" : "prose",
    run: { count: lines.length, step: LINES_AT_ONCE, noun: "lines", render },
    focus,
    spot,
    subject: isOfTheFile && spot !== null ? `${found.id}:${first + focus}` : found.id,
  };
}
