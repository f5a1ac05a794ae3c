// The search box, the filters and the tabs: they change the state, and show it.
import { blank, current, DOCUMENT_FIELDS, FILTERS, go, leadTo } from "./address.js";
import { find } from "./dom.js";
import { ALL_BUT_GLOBAL, GLOBAL_SCOPE } from "./requests.js";

const PAUSE_MS = 120;
const RESTED_MS = 1000;
const DATES = ["since", "until"];
// What belongs to one search, and so ends with it.
const OF_ONE_SEARCH = { ...blank(DOCUMENT_FIELDS), weak: "" };
const FILTERS_OF = new Map([["sessions", ["scope", "since", "until", "archive"]], ["memories", ["scope", "archive"]]]);
const form = find("#controls");
let timer = null;
// The field being typed in. Its keystrokes make one step of the history, until they rest.
let typingIn = null;
let typedAt = 0;

export const filtersInUse = (state) => (FILTERS_OF.get(state.view) ?? FILTERS).filter((name) => state[name].trim());
export const clearFilters = () => go({ ...blank(FILTERS), ...OF_ONE_SEARCH });

const isTyped = (field) => !field.matches("select, [type=checkbox]");
/** A year that is typed passes through 2, 20 and 202, and a date has no value until all its parts have. */
const isHalfTyped = (field) => field.type === "date" && !field.validity.valid;
const isDay = (text) => /^(19|[2-9]\d)\d\d-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text);

/** A link may give a time such as 7d, which only a text field can show. */
function showDate(field, value) {
  if (field === document.activeElement && isHalfTyped(field)) return;
  const type = !value || isDay(value) ? "date" : "text";
  if (field.type !== type) field.type = type;
  if (field.value !== value || isHalfTyped(field)) field.value = value;
}

function choose(select, value) {
  if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
  select.value = value;
}

export function offerScopes(scopes) {
  const select = form.elements.scope;
  const withoutGlobal = scopes.includes(GLOBAL_SCOPE) || current().scope === ALL_BUT_GLOBAL ? [new Option("All but the global one", ALL_BUT_GLOBAL)] : [];
  select.replaceChildren(select.options[0], ...withoutGlobal, ...scopes.map((scope) => new Option(scope, scope)));
  choose(select, current().scope);
}

export function showControls(state) {
  // While a keystroke waits for its pause, the fields are ahead of the state.
  for (const name of timer ? [] : ["q", ...FILTERS]) {
    const field = form.elements[name];
    if (field.type === "checkbox") field.checked = Boolean(state[name]);
    else if (field.options) choose(field, state[name]);
    else if (DATES.includes(name)) showDate(field, state[name]);
    else if (field.value !== state[name]) field.value = state[name];
  }
  const inUse = filtersInUse(state);
  const folded = inUse.filter((name) => name !== "scope").length;
  find("#show-filters").textContent = folded ? `Filters (${folded})` : "Filters";
  find("#clear").hidden = !inUse.length;
  find("#to-search").ariaCurrent = FILTERS_OF.has(state.view) ? null : "page";
  for (const view of FILTERS_OF.keys()) find(`#to-${view}`).ariaCurrent = state.view === view ? "page" : null;
  for (const name of FILTERS.filter((name) => name !== "scope")) {
    form.elements[name].closest("label").hidden = !(FILTERS_OF.get(state.view) ?? FILTERS).includes(name);
  }
}

/** Tells whether anything changed. */
function apply(field) {
  clearTimeout(timer);
  timer = null;
  const [values, state] = [new FormData(form), current()];
  const names = ["q", ...FILTERS].filter((name) => !isHalfTyped(form.elements[name]) && (values.get(name) ?? "") !== state[name]);
  if (!names.length) return false;
  const changes = Object.fromEntries(names.map((name) => [name, values.get(name) ?? ""]));
  if (names.includes("q")) changes.view = "";
  go({ ...changes, ...OF_ONE_SEARCH }, { replace: typingIn === field });
  typingIn = isTyped(field) ? field : null;
  return true;
}

/** Applies what was typed without waiting for the pause, and tells whether that changed anything. */
export function finishTyping(field) {
  const hasChanged = apply(field);
  typingIn = null;
  return hasChanged;
}

export function watchControls() {
  form.addEventListener("input", ({ target, timeStamp }) => {
    if (!isTyped(target)) return apply(target);
    if (timeStamp - typedAt > RESTED_MS) typingIn = null;
    typedAt = timeStamp;
    clearTimeout(timer);
    // The start of a time in words is no time, so it waits for Enter or for the field to be left.
    const waits = DATES.includes(target.name) && target.type === "text";
    timer = waits ? null : setTimeout(() => apply(target), PAUSE_MS);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("focusout", ({ target }) => {
    if (timer || DATES.includes(target.name)) apply(target);
    typingIn = null;
  });
  addEventListener("popstate", () => {
    clearTimeout(timer);
    timer = typingIn = null;
  });
  find("#clear").addEventListener("click", () => {
    clearFilters();
    find("#show-filters").focus();
  });
  find("#show-filters").addEventListener("click", ({ target }) => {
    find("#filters").hidden = !find("#filters").hidden;
    target.ariaExpanded = String(!find("#filters").hidden);
  });
  leadTo(find("#to-search"), { view: "", ...OF_ONE_SEARCH });
  for (const view of FILTERS_OF.keys()) leadTo(find(`#to-${view}`), { view, q: "", outdated: "", ...OF_ONE_SEARCH });
}
