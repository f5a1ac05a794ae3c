// The shortcuts: / for the box, the arrows along the list, Enter to open and Escape to close.
import { current } from "./address.js";
import { finishTyping } from "./controls.js";
import { find, isShown } from "./dom.js";
import { entries, listSettled, refreshList, showMore } from "./list.js";
import { closeReader } from "./reader.js";

const box = find("[name=q]");
// As in reader.css, where a document covers the list.
const isNarrow = () => matchMedia("(max-width: 56rem)").matches;

function goToBox() {
  if (!isShown(box)) closeReader();
  find("#finder").scrollTo(0, 0);
  box.focus();
  box.select();
}

/** The first entry for what is in the box now, or none if more was typed during the wait. */
async function firstEntry({ asksAgain }) {
  const query = box.value;
  if (!finishTyping(box) && asksAgain) refreshList();
  await listSettled();
  return box.value === query && document.activeElement === box ? entries()[0] : undefined;
}

async function submit() {
  const first = await firstEntry({ asksAgain: true });
  first?.focus();
  if (!isNarrow()) first?.click();
}

function move(from, step) {
  const next = entries()[entries().indexOf(from) + step];
  if (next) next.focus();
  else if (step < 0) goToBox();
  else if (!find("#more").hidden) showMore();
}

function actionInBox({ key, shiftKey }) {
  if (key === "Enter" && !shiftKey) return submit;
  const isOnLastLine = box.selectionEnd === box.value.length || !box.value.includes("\n");
  if (key === "ArrowDown" && !shiftKey && isOnLastLine) return async () => (await firstEntry({ asksAgain: false }))?.focus();
}

function actionOf(event) {
  const { key, target } = event;
  if (key === "Escape" && current().id) return closeReader;
  if (target === box) return actionInBox(event);
  if (key === "Enter" && target.matches("#filters input:not([type=date])")) return () => finishTyping(target) || refreshList();
  if (target.matches("input, select")) return;
  if (key === "/") return goToBox;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (!step) return;
  if (target.matches("#list *")) return () => move(target.closest(".card").querySelector(".entry"), step);
  if (target.matches("#more")) return step > 0 ? showMore : () => entries().at(-1).focus();
  if (target.matches("body, #summary") && step > 0) return () => entries()[0]?.focus();
}

export function watchKeyboard() {
  document.addEventListener("keydown", (event) => {
    const action = !(event.isComposing || event.ctrlKey || event.metaKey || event.altKey) && actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
