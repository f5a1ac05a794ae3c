// What a pane says while it waits, and when it cannot show what was asked for.
import { Failure } from "./api.js";
import { button, element } from "./dom.js";

const NOTICEABLE_MS = 300;
const SLOW_MS = 3000;
const TITLES = {
  0: "The server cannot be reached",
  400: "The server cannot use this request",
  403: "This is not permitted",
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

export function failureNotice(error, retry) {
  if (!(error instanceof Failure)) reportError(error);
  if (error.status === 401) {
    dispatchEvent(new Event("locked-out"));
    return notice("A key is needed", "Enter one above. Whoever runs this server can make one with amberdex key.");
  }
  const mayPass = ![400, 403, 404].includes(error.status);
  return notice(TITLES[error.status] ?? "Something went wrong", error.message, mayPass && button("Try again", retry));
}
