// Where in a document's text a hit matched.
import { rangesOf } from "./marks.js";

const NEARBY_CHARS = 200;
const MOST_NEIGHBOURS = 30;

/** A hit's snippet without its ellipses, and where in that the first highlight is. */
export function passageOf(hit) {
  const lead = hit.snippet.startsWith("…") ? 1 : 0;
  const text = hit.snippet.slice(lead).replace(/…$/, "");
  return { text, offset: Math.max((rangesOf(hit)[0]?.[0] ?? 0) - lead, 0) };
}

/** Of several copies, the one nearest to `near`. */
function findPassage(text, passage, near) {
  if (!passage?.text) return null;
  const copies = [text.indexOf(passage.text, near), text.lastIndexOf(passage.text, near)].filter((at) => at >= 0);
  copies.sort((a, b) => Math.abs(a - near) - Math.abs(b - near));
  return copies.length ? copies[0] + passage.offset : null;
}

/** The first place with the most different words near it. */
function findWords(text, findRanges) {
  const ranges = findRanges(text);
  let [best, most] = [null, 0];
  ranges.forEach(([start], index) => {
    const nearby = ranges.slice(index, index + MOST_NEIGHBOURS).filter(([other]) => other - start < NEARBY_CHARS);
    const count = new Set(nearby.map((range) => text.slice(...range).toLowerCase())).size;
    if (count > most) [best, most] = [start, count];
  });
  return best;
}

/** An offset in the text, or null. Only `within` is looked at, if given; `near` is where the match used to be. */
export function locate(text, { passage, findRanges, within, near = 0 }) {
  const [start, end] = within ?? [0, text.length];
  const part = text.slice(start, end);
  const found = findPassage(part, passage, within ? 0 : near) ?? findWords(part, findRanges);
  if (found !== null) return start + found;
  return within ? start : null;
}
