// Shows a long run of lines or messages around one of them, and more of it as the reader nears either end.
import { element } from "./dom.js";
import { failureNotice, patiently } from "./notices.js";

const AHEAD = "600px";

/** `run` has `count`, `step`, `noun`, and `render(start, end)`, which resolves to the elements of that range. */
export async function showAround(pane, run, centre, signal) {
  let [start, end] = [Math.max(centre - run.step, 0), Math.min(centre + run.step, run.count)];
  const body = element("div", "run", await run.render(start, end));
  signal.throwIfAborted();

  async function addEarlier() {
    const from = Math.max(start - run.step, 0);
    const added = await run.render(from, start);
    const kept = body.firstElementChild;
    const top = kept.getBoundingClientRect().top;
    body.prepend(...added);
    start = from;
    earlier.hidden = start === 0;
    if (!signal.aborted) pane.scrollTop += kept.getBoundingClientRect().top - top;
  }

  async function addLater() {
    const to = Math.min(end + run.step, run.count);
    body.append(...(await run.render(end, to)));
    end = to;
    later.hidden = end === run.count;
  }

  const earlier = edge(pane, `Earlier ${run.noun}`, addEarlier, signal);
  const later = edge(pane, `Later ${run.noun}`, addLater, signal);
  earlier.hidden = start === 0;
  later.hidden = end === run.count;
  pane.replaceChildren(earlier, body, later);
}

/** Adds more when it comes near the view. After a failure it waits to be asked. */
function edge(pane, label, add, signal) {
  const box = element("div", "edge");
  const say = (message) => box.replaceChildren(message);
  const observer = new IntersectionObserver((changes) => changes.at(-1).isIntersecting && extend(), { root: pane, rootMargin: AHEAD });
  const rest = () => {
    say(label);
    if (!signal.aborted) observer.observe(box);
  };
  async function extend() {
    observer.disconnect();
    say(label);
    try {
      await patiently(add(), "Loading…", signal, say);
      rest();
    } catch (error) {
      if (!signal.aborted) say(failureNotice(error, extend));
    }
  }
  signal.addEventListener("abort", () => observer.disconnect());
  rest();
  return box;
}
