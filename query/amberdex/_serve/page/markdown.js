// Markdown as elements. They are made from the parser's tokens, so no text is ever read as markup.
import { coloured } from "./colours.js";
import { element } from "./dom.js";
import { marked, wrapRanges } from "./marks.js";
import MarkdownIt from "./vendor/markdown-it/markdown-it.esm.min.mjs";

// Beyond any of these, a text is shown as it was written.
const MOST_CHARS = 100_000;
const MOST_TOKENS = 30_000;
const MOST_DEPTH = 20;
const MOST_MARKS = 2000;
const MOST_FENCES = 100;
const WEB_ADDRESS = /^https?:\/\//i;
const TASK = /^\[([ xX])\] /;

const parser = new MarkdownIt({ html: false, linkify: false, maxNesting: MOST_DEPTH + 2 });
// Every link is parsed, and `link` decides which lead anywhere. A definition would vanish from the text, so is left in it.
parser.validateLink = () => true;
parser.disable("reference");

function link(address) {
  const made = WEB_ADDRESS.test(address) ? element("a", "leaves") : element("span", "not-a-link");
  if (made.matches("a")) Object.assign(made, { href: address, target: "_blank", rel: "noopener noreferrer" });
  made.title = made.matches("a") ? `Opens ${address} in a new tab` : address;
  return made;
}

function opened(token) {
  if (token.tag === "a") return link(token.attrGet("href"));
  // The page has its own h1 and h2.
  if (token.type === "heading_open") return element(`h${Math.min(Number(token.tag[1]) + 2, 6)}`, "");
  const made = element(token.hidden ? "span" : token.tag, "");
  if (token.attrGet("start") !== null) made.start = token.attrGet("start");
  if (token.attrGet("style")) made.style.textAlign = token.attrGet("style").split(":")[1];
  return made;
}

function leaf(token) {
  switch (token.type) {
    case "fence":
    case "code_block":
      return element("pre", "", coloured(element("code", "", token.content.replace(/\n$/, "")), token.info.trim().split(/[\s:,{]/)[0]));
    case "code_inline":
      return element("code", "", token.content);
    case "softbreak":
    case "hardbreak":
      return "\n";
    case "hr":
      return element("hr", "");
    case "image":
      return element("span", "not-a-link", `[image${token.content && `: ${token.content}`}] ${token.attrGet("src").slice(0, 200)}`);
    default:
      return token.content;
  }
}

function tick(item, first) {
  const task = first?.type === "text" && TASK.exec(first.content);
  if (!task) return;
  first.content = first.content.slice(task[0].length);
  const box = Object.assign(element("input", ""), { type: "checkbox", checked: task[1] !== " ", disabled: true });
  box.ariaLabel = box.checked ? "Done" : "To do";
  item.classList.add("task");
  item.firstChild.append(box);
}

/** Each block gets the lines of the source that it stands for, from 0, in `data-from` and `data-to` (exclusive). */
function build(tokens, root) {
  const open = [root];
  tokens.forEach((token, index) => {
    if (token.nesting < 0) return open.pop();
    if (token.type === "inline") {
      if (tokens[index - 2]?.type === "list_item_open") tick(open.at(-2), token.children[0]);
      return build(token.children, open.at(-1));
    }
    const made = token.nesting ? opened(token) : leaf(token);
    if (token.map && made.dataset) [made.dataset.from, made.dataset.to] = token.map;
    open.at(-1).append(made);
    if (token.nesting) open.push(made);
  });
  return root;
}

/** The parser drops what is nested too deep, and the cells of a row that are beyond its table's head. */
function canShow(tokens, text) {
  const all = tokens.flatMap((token) => [token, ...(token.children ?? [])]);
  if (all.length > MOST_TOKENS || all.some((token) => token.level > MOST_DEPTH)) return false;
  const lines = text.split("\n");
  let columns = 0;
  return tokens.every((token) => {
    if (token.type === "table_open") columns = 0;
    if (token.type === "th_open") columns++;
    if (token.type !== "tr_open" || !columns) return true;
    return (lines[token.map[0]] ?? "").replace(/^[\s>]*\|/, "").trimEnd().replace(/\|$/, "").split(/(?<!\\)\|/).length <= columns;
  });
}

/** The match at an offset of the source is the one with as many others before it in its block. */
function markSpot(root, text, spot, findRanges) {
  const before = text.slice(0, spot).split("\n");
  const line = before.length - 1;
  const block = [...root.querySelectorAll("[data-from]")].findLast(({ dataset }) => dataset.from <= line && line < dataset.to) ?? root;
  const rank = findRanges(before.slice(block.dataset.from ?? 0).join("\n")).length;
  const marks = block.querySelectorAll("mark");
  (marks[Math.min(rank, marks.length - 1)] ?? block).classList.add("spot");
}

/** A text as it was typed, with its line breaks. */
export function asWritten(text, { findRanges = () => [], spot = null } = {}) {
  const ranges = findRanges(text);
  const first = Math.max(ranges.findIndex(([, end]) => end > spot) - MOST_MARKS / 2, 0);
  return element("div", "as-written", marked(text, ranges.slice(first, first + MOST_MARKS), spot));
}

/** `findRanges` gives the words to mark. The node at the source's offset `spot` gets the class `spot`, to scroll to. */
export function markdown(text, { findRanges = () => [], spot = null } = {}) {
  const tokens = text.length <= MOST_CHARS && parser.parse(text, {});
  if (!tokens || !canShow(tokens, text)) return asWritten(text, { findRanges, spot });
  const root = build(tokens, element("div", "markdown"));
  let room = MOST_MARKS;
  for (const block of root.querySelectorAll("p, li > span, pre, th, td, h3, h4, h5, h6")) {
    const ranges = findRanges(block.textContent).slice(0, room);
    room -= ranges.length;
    if (ranges.length) wrapRanges(block, ranges, () => element("mark", ""));
  }
  if (spot !== null) markSpot(root, text, spot, findRanges);
  return root;
}

/** What a person wrote. A log or a diff is no Markdown, so only fences count, unless headings show it to be a document. */
export function typed(text, { findRanges = () => [], spot = null } = {}) {
  if (text.length > MOST_CHARS) return asWritten(text, { findRanges, spot });
  if (text.match(/\n\n#{2,3} \S/g)?.length > 1) return markdown(text, { findRanges, spot });
  const starts = [0, ...[...text.matchAll(/\r\n?|\n/g)].map((end) => end.index + end[0].length), text.length];
  const fences = parser.parse(text, {}).filter((token) => token.type === "fence" && token.level === 0).slice(0, MOST_FENCES);
  const cuts = [0, ...fences.flatMap(({ map }) => map.map((line) => starts[line])), text.length];
  const parts = cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const own = { findRanges, spot: spot !== null && start <= spot && spot < end ? spot - start : null };
    return end > start && (index % 2 ? markdown : asWritten)(text.slice(start, end), own);
  });
  return element("div", "typed", parts);
}
