// What a pane says while it waits, and when it cannot show what was asked for.
import { Failure } from "./api.js";
import { button, element } from "./dom.js";
import { askForKey } from "./key.js";

const NOTICEABLE_MS = 300;
const SLOW_MS = 3000;
// The server says the same of what is missing and of what is closed.
const MAY_BE_CLOSED = /open to you/;
const TITLES = {
  0: "The server cannot be reached",
  400: "This cannot be searched",
  403: "This is not open to you",
  404: "This is not in the index",
};

export function notice(title, advice, ...actions) {
  return element("div", "notice", element("h3", "", title), advice && element("p", "", advice), actions);
}

/** Awaits the work. If it takes long enough to notice, `show` is given a notice that says so. */
export async function patiently(work, title, signal, show) {
  const say = (...words) => () => signal.aborted || show(notice(...words));
  const timers = [
    setTimeout(say(title), NOTICEABLE_MS),
    setTimeout(say("Still waiting for the server", "It may be busy or paused."), SLOW_MS),
  ];
  try {
    return await work;
  } finally {
    timers.forEach(clearTimeout);
  }
}

/** `remedy` is a button for a request that is refused. */
export function failureNotice(error, retry, remedy) {
  if (!(error instanceof Failure)) reportError(error);
  if (error.status === 401) {
    dispatchEvent(new Event("locked-out"));
    return notice("A key is needed", "Enter one above. Whoever runs this server can make one with amberdex key.", button("Enter a key", askForKey));
  }
  const title = TITLES[error.status] ?? "Something went wrong";
  if (![400, 403, 404].includes(error.status)) return notice(title, error.message, button("Try again", retry));
  if (!MAY_BE_CLOSED.test(error.message)) return notice(title, error.message, remedy);
  // The style sheet hides it where the server has no keys, which may not be known yet.
  const hint = element("span", "key-hint", " A key may open it.");
  return notice(title, [error.message, hint], Object.assign(button("Enter a key", askForKey), { className: "key-hint" }), remedy);
}

/** Fills the box with what `load` resolves to, or says why it cannot. */
export async function fill(box, load, signal) {
  const say = (message) => box.replaceChildren(message);
  try {
    const content = await patiently(load(), "Loading…", signal, say);
    box.replaceChildren(...content.flat().filter(Boolean));
  } catch (error) {
    if (!signal.aborted) say(failureNotice(error, () => fill(box, load, signal)));
  }
}
