// Where a conversation is being read, so that Back, a reload and a rebuild return there.
import { placeLeft, rememberPlaceOf } from "./steps.js";

const MARGIN = 24;

const topIn = (pane, node) => node.getBoundingClientRect().top - pane.getBoundingClientRect().top;

export function rowAtTop(pane) {
  const top = pane.getBoundingClientRect().top + MARGIN;
  return [...pane.querySelectorAll(":scope > .run > *")].find((row) => row.getBoundingClientRect().bottom > top);
}

export const rowWithKey = (pane, key) => pane.querySelector(`:scope > .run > [data-key="${CSS.escape(key)}"]`);

/** Has the `key` of a row, its `top`, the folds that were `open`, and the `link` that had the focus. */
export const bookmarkIn = (id) => (placeLeft("conversation")?.id === id ? placeLeft("conversation") : null);

export function returnTo(pane, { key, top, link }) {
  pane.scrollTop += topIn(pane, rowWithKey(pane, key)) - top;
  const links = [...pane.querySelectorAll("a")].filter((each) => each.href === link);
  links.find((each) => topIn(pane, each) >= 0)?.focus({ preventScroll: true });
}

export function keepBookmark(pane, id, open, signal) {
  rememberPlaceOf("conversation", () => {
    const row = signal.aborted ? undefined : rowAtTop(pane);
    return row && { id, key: row.dataset.key, top: topIn(pane, row), open: [...open], link: document.activeElement.href };
  });
}
