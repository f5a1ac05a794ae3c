// Runs highlight.js away from the page, so that a text on which a grammar is slow can be given up.
import cmake from "./vendor/highlight/cmake.min.js";
import dart from "./vendor/highlight/dart.min.js";
import dockerfile from "./vendor/highlight/dockerfile.min.js";
import elixir from "./vendor/highlight/elixir.min.js";
import haskell from "./vendor/highlight/haskell.min.js";
import hljs from "./vendor/highlight/highlight.min.js";
import powershell from "./vendor/highlight/powershell.min.js";
import protobuf from "./vendor/highlight/protobuf.min.js";
import scala from "./vendor/highlight/scala.min.js";

// The index's names for languages that highlight.js knows by another, or of which it has a near relation.
const GRAMMARS = { shell: "bash", jupyter: "python", vue: "xml", svelte: "xml", terraform: "ruby", zig: "rust" };
// Its output has only spans, five entities and text.
const PIECES = /<span class="([^" ]*)[^>]*>|(<\/span>)|(&[^;]*;)|[^<&]+/g;

for (const [name, grammar] of Object.entries({ cmake, dart, dockerfile, elixir, haskell, powershell, protobuf, scala })) {
  hljs.registerLanguage(name, grammar);
}

/** `[start, end, class]` in order, by the innermost span. */
function spansOf(text, language) {
  if (!hljs.getLanguage(language)) return [];
  const [spans, open] = [[], []];
  let position = 0;
  for (const [piece, opens, closes, entity] of hljs.highlight(text, { language, ignoreIllegals: true }).value.matchAll(PIECES)) {
    if (opens !== undefined) open.push(opens);
    else if (closes) open.pop();
    else {
      const [start, name] = [position, open.at(-1)];
      position += entity ? 1 : piece.length;
      if (!name?.startsWith("hljs-")) continue;
      if (spans.at(-1)?.[1] === start && spans.at(-1)[2] === name) spans.at(-1)[1] = position;
      else spans.push([start, position, name]);
    }
  }
  return spans;
}

onmessage = ({ data: { text, language } }) => postMessage(spansOf(text, Object.hasOwn(GRAMMARS, language) ? GRAMMARS[language] : language));
