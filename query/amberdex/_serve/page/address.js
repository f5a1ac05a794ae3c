// The page's state, which lives in the URL's fragment: it may be long, and no server or proxy logs it.
import { enterStep, leaveStep } from "./steps.js";

export const FILTERS = ["scope", "kind", "tags", "since", "until", "path", "confidence", "mode", "archive"];
export const LIST_FIELDS = ["view", "q", "outdated", "weak", ...FILTERS];
export const DOCUMENT_FIELDS = ["id", "in", "archived", "lines", "line", "numbered", "at", "mark", "build"];

let onChange = () => {};
let onAmend = () => {};

export const blank = (names) => Object.fromEntries(names.map((name) => [name, ""]));

/** Every field is a string, and empty where it has its default. */
export function current() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries([...LIST_FIELDS, ...DOCUMENT_FIELDS].map((name) => [name, given.get(name) ?? ""]));
}

const fragment = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;

/** Kept with the history entry and not in the URL, so that a shared link quotes no passage. */
export const quotedPassage = () => history.state?.passage ?? null;

/** Tells whether anything changed. */
export function go(changes, { replace = false, passage = quotedPassage() } = {}) {
  const next = { ...current(), ...changes };
  // `at` only sharpens the other fields, so opening the same hit again is no new step.
  const isSame = fragment({ ...next, at: "" }) === fragment({ ...current(), at: "" });
  if (!isSame) {
    leaveStep();
    history[replace ? "replaceState" : "pushState"]({ passage }, "", fragment(next));
    enterStep();
  }
  onChange();
  return !isSame;
}

/** Corrects the URL to what is already shown. */
export function amend(changes) {
  history.replaceState(history.state, "", fragment({ ...current(), ...changes }));
  onAmend(changes);
}

export function follow(listener, amendmentListener) {
  [onChange, onAmend] = [listener, amendmentListener];
  enterStep();
  addEventListener("pagehide", leaveStep);
  addEventListener("popstate", () => {
    leaveStep();
    enterStep();
    listener({ isReturn: true });
  });
}

/** A plain click changes the state in place; any other is left to the browser, as for a new tab. */
export function leadTo(link, changes, passage) {
  link.href = fragment(changes);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (!go(changes, { passage })) onChange({ isAgain: true });
  });
  return link;
}
