// Highlighting: a hit's own ranges in its snippet, and the same words in a whole text.
import { element } from "./dom.js";

const MOST_WORDS = 12;
const LONGEST_WORD = 80;
const LONGEST_ENDING = 6;

/** The server counts code points, and JavaScript counts UTF-16 units. */
export function rangesOf(hit) {
  const characters = [...hit.snippet];
  return hit.highlights.map((range) => range.map((offset) => characters.slice(0, offset).join("").length));
}

export function wordsOf(hit) {
  const words = rangesOf(hit).flatMap((range) => hit.snippet.slice(...range).toLowerCase().split(/\s+/));
  return [...new Set(words)].filter(Boolean).slice(0, MOST_WORDS).map((word) => [...word].slice(0, LONGEST_WORD).join(""));
}

const isWithinWord = (text, at) => at > 0 && /^[\p{Ll}\p{Lu}]\p{Ll}/u.test(text.slice(at - 1, at + 1));
/** As in a snippet, a short ending is marked with its word. */
const endOfWord = (text, at) => at + /^[a-z]*/.exec(text.slice(at, at + LONGEST_ENDING))[0].length;

/** Gives a function that lists where the words start a word, or a part of a camelCase name, in a text. */
export function finderOf(words) {
  if (!words.length) return () => [];
  const literals = words.toSorted((a, b) => b.length - a.length).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const pattern = new RegExp(literals.join("|"), "giu");
  return (text) => [...text.matchAll(pattern)]
    .filter((match) => !isWithinWord(text, match.index))
    .map((match) => [match.index, endOfWord(text, match.index + match[0].length)])
    .filter(([start], index, ranges) => index === 0 || start >= ranges[index - 1][1]);
}

/** The text as nodes. If `spot` is an offset in it, the node there gets the class `spot`, to scroll to. */
export function marked(text, ranges, spot = null) {
  const isInRange = ([start, end]) => spot !== null && start <= spot && spot < end;
  const all = spot === null || ranges.some(isInRange) ? ranges : [...ranges, [spot, spot]].sort((a, b) => a[0] - b[0]);
  const nodes = [];
  let position = 0;
  for (const [start, end] of all) {
    const node = start === end ? element("span", "spot") : element("mark", isInRange([start, end]) ? "spot" : "", text.slice(start, end));
    nodes.push(text.slice(position, start), node);
    position = end;
  }
  return [...nodes, text.slice(position)];
}

/** Puts each range of the node's text into `make(range)`, a piece for each text node. They are in order, and apart. */
export function wrapRanges(node, ranges, make) {
  const [walker, texts] = [document.createTreeWalker(node, NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) texts.push(walker.currentNode);
  let [start, next] = [0, 0];
  for (const text of texts) {
    const [end, pieces] = [start + text.length, document.createDocumentFragment()];
    let position = 0;
    for (; next < ranges.length && ranges[next][0] < end; next++) {
      const [from, to] = [Math.max(ranges[next][0] - start, 0), Math.min(ranges[next][1], end) - start];
      if (from < to) {
        const wrapper = make(ranges[next]);
        wrapper.append(text.data.slice(from, to));
        pieces.append(text.data.slice(position, from), wrapper);
        position = to;
      }
      if (ranges[next][1] > end) break;
    }
    if (position) text.replaceWith(pieces, text.data.slice(position));
    start = end;
  }
}
