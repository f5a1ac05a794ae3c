// A hit's texts as a card shows them: with the matched words marked, and without Markdown's punctuation.
import { element } from "./dom.js";
import { finderOf, marked, rangesOf, wordsOf } from "./marks.js";

// Rules, headings' starts and the ends of bold text. The stars of a glob stay.
const PUNCTUATION = /^ *[-*_|: ]{3,}$|\|(?: *:?-{3,}:? *\|)+|^ *#{1,6} |(?<= )#{2,6} |(?<=^|[\s(…])\*\*(?![\s/])|(?<![\s/])\*\*(?=$|[\s.,:;)…])/gm;
const MARKUP = new RegExp(["^ *```.*$", PUNCTUATION.source, "`"].join("|"), "gm");
const ENDING = /(?<=\p{L}{3})(?:ies|ied|ing|ed|es|s|e|y)$/u;

export const plain = (text) => text.replace(MARKUP, "");

/** A few lines of Markdown as one, in which only code stands out. */
export function quoted(text) {
  return text.split(/`+/).map((part, index) => (index % 2 ? element("code", "", part) : part.replace(PUNCTUATION, "")));
}

export function snippetOf(hit) {
  if (hit.kind === "code") return marked(hit.snippet, rangesOf(hit));
  // A commit's subject is its card's heading.
  const start = hit.kind === "commit" && hit.snippet.startsWith(hit.title) ? hit.title.length : 0;
  const text = hit.snippet.slice(start);
  const cuts = [...text.matchAll(MARKUP)];
  const moved = (offset) => cuts.reduce((at, cut) => at - Math.min(Math.max(offset - cut.index, 0), cut[0].length), offset);
  const ranges = rangesOf(hit).map((range) => range.map((offset) => moved(Math.max(offset - start, 0))));
  return marked(plain(text), ranges.filter(([from, to]) => from < to));
}

/** A hit's highlights cover only its snippet. Its reason also names the words that matched in its title or tags. */
export function matchedWords(hit) {
  const named = hit.reason?.match(/(?:^|; )words: ([^;]*)/)?.[1].split(", ") ?? [];
  const words = named.map((word) => word.match(/\(as (.*)\)/)?.[1] ?? word.replace(" (in parts)", ""));
  const stems = words.flatMap((word) => word.toLowerCase().split(" ")).map((word) => word.replace(ENDING, ""));
  return [...new Set([...wordsOf(hit), ...stems])];
}

export const withWordsMarked = (text, words) => marked(text, finderOf(words.filter(Boolean))(text));
