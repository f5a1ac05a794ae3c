// The place in a document's lines or blocks. It is told by the text that is there, so it is found again in a new build.
const ROWS_COMPARED = 3;
const CHARS_COMPARED = 80;

/** Rendered Markdown is one row of the run, and its blocks know their lines. */
const opened = (rows) => rows.flatMap((row) => (row.querySelector(":scope > [data-from]") ? [...row.children] : row));
const rowsIn = (pane) => opened([...pane.querySelectorAll(":scope > .run > *")]);
const topIn = (pane, row) => row.getBoundingClientRect().top - pane.getBoundingClientRect().top;
const textsFrom = (rows, at) => rows.slice(at, at + ROWS_COMPARED).map((row) => row.textContent.slice(0, CHARS_COMPARED));
const indexOf = (row) => Number(row.dataset.from ?? row.closest("[data-index]").dataset.index);
const nearestTo = (index, rows) => rows.toSorted((a, b) => Math.abs(indexOf(a) - index) - Math.abs(indexOf(b) - index))[0];
const rowsLike = (place, rows) => rows.filter((_, at) => place.texts.every((text, n) => text === textsFrom(rows, at)[n]));

/** The same run, whose rows know their index. */
export function indexed(run) {
  async function render(start, end) {
    const rows = await run.render(start, end);
    rows.forEach((row, n) => (row.dataset.index = end - rows.length + n));
    return rows;
  }
  return { ...run, render };
}

/** That of the row, or else of the one at the top. */
export function placeIn(pane, row) {
  const rows = rowsIn(pane);
  const at = rows.findIndex((each) => (row ? each === row : topIn(pane, each) + each.offsetHeight > 1));
  return at < 0 ? undefined : { index: indexOf(rows[at]), top: topIn(pane, rows[at]), texts: textsFrom(rows, at) };
}

/** Where the place's text is now, or null. The nearest part of the run is tried first. */
export async function presentIndex(place, run) {
  const starts = Array.from({ length: Math.ceil(run.count / run.step) }, (_, n) => n * run.step);
  const distance = (start) => Math.abs(start + run.step / 2 - place.index);
  for (const start of starts.sort((a, b) => distance(a) - distance(b))) {
    const end = Math.min(start + run.step + ROWS_COMPARED, run.count);
    const found = nearestTo(place.index, rowsLike(place, opened(await run.render(start, end))));
    if (found) return indexOf(found);
  }
  return null;
}

export function scrollToRow(pane, index, top) {
  pane.scrollTop += topIn(pane, nearestTo(index, rowsIn(pane))) - top;
}
