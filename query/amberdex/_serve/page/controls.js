// The search box, the filters and the tabs: they change the state, and show it.
import { blank, current, DOCUMENT_FIELDS, FILTERS, go, leadTo } from "./address.js";
import { find } from "./dom.js";

const PAUSE_MS = 120;
const FILTERS_OF = new Map([["sessions", ["scope", "since", "until", "archive"]], ["memories", ["scope", "archive"]]]);
const form = find("#controls");
let timer = null;
// The field being typed in. Its keystrokes make one step of the history, not one each.
let typingIn = null;

export const filtersInUse = (state) => (FILTERS_OF.get(state.view) ?? FILTERS).filter((name) => state[name].trim());
export const clearFilters = () => go(blank(FILTERS));

const isTyped = (field) => !field.matches("select, [type=checkbox]");

function choose(select, value) {
  if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
  select.value = value;
}

export function offerScopes(scopes) {
  const select = form.elements.scope;
  select.replaceChildren(select.options[0], ...scopes.map((scope) => new Option(scope, scope)));
  choose(select, current().scope);
}

export function showControls(state) {
  // While a keystroke waits for its pause, the fields are ahead of the state.
  for (const name of timer ? [] : ["q", ...FILTERS]) {
    const field = form.elements[name];
    if (field.type === "checkbox") field.checked = Boolean(state[name]);
    else if (field.options) choose(field, state[name]);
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

function apply(field) {
  clearTimeout(timer);
  timer = null;
  const values = new FormData(form);
  const changes = Object.fromEntries(["q", ...FILTERS].map((name) => [name, values.get(name) ?? ""]));
  if (field.name === "q") changes.view = "";
  go(changes, { replace: typingIn === field });
  typingIn = isTyped(field) ? field : null;
}

/** Applies what was typed without waiting for the pause. */
export function finishTyping() {
  if (timer) apply(form.elements.q);
  typingIn = null;
}

export function watchControls() {
  form.addEventListener("input", ({ target }) => {
    if (!isTyped(target)) return apply(target);
    clearTimeout(timer);
    timer = setTimeout(() => apply(target), PAUSE_MS);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("focusout", ({ target }) => {
    if (timer) apply(target);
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
  leadTo(find("#to-search"), { view: "", ...blank(DOCUMENT_FIELDS) });
  for (const view of FILTERS_OF.keys()) leadTo(find(`#to-${view}`), { view, q: "", outdated: "", ...blank(DOCUMENT_FIELDS) });
}
