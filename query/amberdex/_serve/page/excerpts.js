// A hit's texts as a card shows them: with the matched words marked, and without Markdown's punctuation.
import { finderOf, marked, rangesOf, wordsOf } from "./marks.js";

const MARKUP = /^ *(?:```.*|[-*_|: ]{3,})$|^ *#{1,6} |(?<= )#{2,6} |(?<=^|[\s(…])\*\*(?=\S)|(?<=\S)\*\*(?=$|[\s.,:;)…])|`/gm;
const ENDING = /(?<=\p{L}{3})(?:ies|ied|ing|ed|es|s|e|y)$/u;

export const plain = (text) => text.replace(MARKUP, "");

export function snippetOf(hit) {
  if (hit.kind === "code") return marked(hit.snippet, rangesOf(hit));
  const cuts = [...hit.snippet.matchAll(MARKUP)];
  const moved = (offset) => cuts.reduce((at, cut) => at - Math.min(Math.max(offset - cut.index, 0), cut[0].length), offset);
  return marked(plain(hit.snippet), rangesOf(hit).map((range) => range.map(moved)).filter(([start, end]) => start < end));
}

/** A hit's highlights cover only its snippet. Its reason also names the words that matched in its title or tags. */
export function matchedWords(hit) {
  const named = hit.reason?.match(/(?:^|; )words: ([^;]*)/)?.[1].split(", ") ?? [];
  const words = named.map((word) => word.match(/\(as (.*)\)/)?.[1] ?? word.replace(" (in parts)", ""));
  const stems = words.flatMap((word) => word.toLowerCase().split(" ")).map((word) => word.replace(ENDING, ""));
  return [...new Set([...wordsOf(hit), ...stems])];
}

export const withWordsMarked = (text, words) => marked(text, finderOf(words.filter(Boolean))(text));
