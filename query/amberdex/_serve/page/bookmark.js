// Where a conversation is being read. It is kept with the history entry, so that Back and a reload return there.
const SETTLED_MS = 250;
const MARGIN = 24;

const topIn = (pane, node) => node.getBoundingClientRect().top - pane.getBoundingClientRect().top;

export function rowAtTop(pane) {
  const top = pane.getBoundingClientRect().top + MARGIN;
  return [...pane.querySelectorAll(":scope > .run > *")].find((row) => row.getBoundingClientRect().bottom > top);
}

export const rowWithKey = (pane, key) => pane.querySelector(`:scope > .run > [data-key="${CSS.escape(key)}"]`);

/** Has the `key` of a row, its `top`, the folds that were `open`, and the `link` that had the focus. */
export const bookmarkIn = (id) => (history.state?.bookmark?.id === id ? history.state.bookmark : null);

export function returnTo(pane, { key, top, link }) {
  pane.scrollTop += topIn(pane, rowWithKey(pane, key)) - top;
  const links = [...pane.querySelectorAll("a")].filter((each) => each.href === link);
  links.find((each) => topIn(pane, each) >= 0)?.focus({ preventScroll: true });
}

export function keepBookmark(pane, id, open, signal) {
  let timer;
  function save() {
    clearTimeout(timer);
    const row = !signal.aborted && rowAtTop(pane);
    if (!row) return;
    const bookmark = { id, key: row.dataset.key, top: topIn(pane, row), open: [...open], link: document.activeElement.href };
    history.replaceState({ ...history.state, bookmark }, "");
  }
  // Browsers limit how often the history may be written.
  function saveSoon() {
    clearTimeout(timer);
    timer = setTimeout(save, SETTLED_MS);
  }
  for (const type of ["scroll", "click"]) pane.addEventListener(type, saveSoon, { signal });
  document.addEventListener("click", (event) => event.target.closest("a") && save(), { capture: true, signal });
}
