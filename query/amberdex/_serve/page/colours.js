// Syntax colours. They come after the text is shown, and a text that is too long or too slow stays plain.
import { element } from "./dom.js";
import { wrapRanges } from "./marks.js";

const MOST_CHARS = 500_000;
const MOST_SPANS_IN_A_NODE = 10_000;
const PATIENCE_MS = 4000;

let worker = null;
let queue = Promise.resolve();

function ask(text, language) {
  worker ??= new Worker(new URL("colours.worker.js", import.meta.url), { type: "module" });
  return new Promise((resolve) => {
    const timer = setTimeout(giveUp, PATIENCE_MS);
    function finish(spans) {
      clearTimeout(timer);
      resolve(spans);
    }
    function giveUp() {
      worker?.terminate();
      worker = null;
      finish([]);
    }
    worker.onmessage = ({ data }) => finish(data);
    worker.onerror = giveUp;
    worker.postMessage({ text, language });
  });
}

/** Resolves to `[start, end, class]` in order. `language` is a document's, or a fence's. */
function spansOf(text, language) {
  if (!language || text.length > MOST_CHARS) return Promise.resolve([]);
  return (queue = queue.then(() => ask(text, language.toLowerCase())));
}

/** Resolves to a list of spans for each of `text.split("\n")`, to give to `paint`. */
export async function spansByLine(text, language) {
  const spans = await spansOf(text, language);
  let [start, next] = [0, 0];
  return text.split("\n").map((line) => {
    const [own, end] = [[], start + line.length];
    for (; next < spans.length && spans[next][0] <= end; next++) {
      const [from, to, name] = spans[next];
      own.push([Math.max(from - start, 0), Math.min(to, end) - start, name]);
      if (to > end) break;
    }
    start = end + 1;
    return own;
  });
}

/** Colours the text that is in the node, and keeps its marks. */
export function paint(node, spans) {
  wrapRanges(node, spans.slice(0, MOST_SPANS_IN_A_NODE), ([, , name]) => element("span", name));
}

/** Gives the node back at once, and colours it later. */
export function coloured(node, language) {
  spansOf(node.textContent, language).then((spans) => paint(node, spans));
  return node;
}
