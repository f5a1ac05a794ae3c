// The rows of a conversation as elements.
import { coloured } from "./colours.js";
import { button, element } from "./dom.js";
import { counted, joined, moment } from "./labels.js";
import { asWritten, markdown, typed } from "./markdown.js";
import { fill } from "./notices.js";
import { placeLink } from "./places.js";

const SPEAKERS = { request: "User", reply: "Assistant", plan: "Plan", report: "Sub-agent's report", todo: "Still to do", output: "Tool" };
const WHY_NO_LINK = { gone: "deleted since", not_indexed: "not in the index" };
const LONG_LINES = 16;
const LONG_CHARS = 1400;
const SHORT_HASH = 7;
const FILES_AT_FIRST = 8;
const ROWS_BETWEEN_PAUSES = 20;

const pause = () => new Promise((resolve) => setTimeout(resolve));
const isLong = (text) => text.length > LONG_CHARS || text.split("\n").length > LONG_LINES;

/** `talk` has the `found` message and its `spot`, `findRanges`, the `outline`, and the keys of the folds that are `open`. */
export async function rowElements(talk, rows) {
  const made = [];
  for (const row of rows) {
    await talk.outline.fill(row);
    const node = await ROWS[row.kind](talk, row);
    node.dataset.key = row.key;
    if (row.turn.number) node.dataset.turn = row.turn.number;
    if (made.push(node) % ROWS_BETWEEN_PAUSES === 0) await pause();
  }
  return made;
}

const linkTo = ({ found }, id, span, ...children) => placeLink("", { id, scope: found.scope }, span, ...children);
const messageLink = ({ found }, id, className, label) => placeLink(className, { ...found, id }, null, label);

function permalink(talk, message, label) {
  const link = messageLink(talk, message.id, "permalink", label);
  link.title = joined("Link to this message", moment(message.updated_at));
  if (label === "#") link.ariaLabel = link.title;
  return link;
}

/** A button that gives the node the class `open`, and takes it away. */
function opener(talk, key, node, whenClosed, whenOpen) {
  const toggle = button("", () => {
    const top = toggle.getBoundingClientRect().top;
    set(!talk.open.has(key));
    // Closing a long text would otherwise leave the reader far below it.
    if (!talk.open.has(key)) toggle.closest("#text").scrollTop += toggle.getBoundingClientRect().top - top;
  });
  function set(isOpen) {
    talk.open[isOpen ? "add" : "delete"](key);
    node.classList.toggle("open", isOpen);
    Object.assign(toggle, { textContent: isOpen ? whenOpen : whenClosed, ariaExpanded: String(isOpen) });
  }
  toggle.className = "opener";
  set(talk.open.has(key));
  return toggle;
}

function section(talk, message, ...children) {
  const made = element("section", `message ${message.part}`, ...children);
  made.classList.toggle("found", talk.isMarked && message.id === talk.found.id);
  made.tabIndex = -1;
  return made;
}

const marksOf = (talk, message) => ({ findRanges: talk.findRanges, spot: message.id === talk.found.id ? talk.spot : null });

function messageRow(talk, { key, turn, messages: [message] }) {
  const { part, text } = message;
  const opensTurn = message === turn.messages[0];
  const render = { request: typed, output: asWritten, other: asWritten }[part] ?? markdown;
  const name = turn.delegated_after && { request: "Task", reply: "Sub-agent" }[part];
  const body = element("div", "body", render(text, marksOf(talk, message)));
  // The speaker is named once in a turn.
  if (part === "reply" && message !== turn.messages.find((each) => each.part === part)) return section(talk, message, body, permalink(talk, message, "#"));
  const made = section(talk, message,
    element("p", "speaker",
      element("span", "name", name || (SPEAKERS[part] ?? message.role ?? "Message")),
      permalink(talk, message, moment(message.updated_at) ?? "#"),
      opensTurn && turn.branch && element("span", "", `branch ${turn.branch}`),
      opensTurn && turn.correction && element("span", "flag", "corrected later"),
      opensTurn && turn.overtaken && element("span", "flag", "lines gone"),
      opensTurn && turn.number && element("span", "number", `Turn ${turn.number}`)),
    body);
  if (part === "reply" || !isLong(text)) return made;
  const toggle = opener(talk, key, made, "Show all", "Show less");
  body.addEventListener("focusin", () => talk.open.has(key) || toggle.click());
  made.classList.add("long");
  made.append(toggle);
  return made;
}

function step(talk, message) {
  const [link, marks] = [permalink(talk, message, "#"), marksOf(talk, message)];
  if (message.part === "narration") return section(talk, message, markdown(message.text, marks), link);
  const text = asWritten(message.text, marks);
  if (message.part === "command") return section(talk, message, coloured(text, "shell"), link);
  return section(talk, message, element("div", "", element("span", "failed", "Failed"), text), link);
}

function stepsRow(talk, { key, messages }) {
  const made = element("div", "steps", messages.map((message) => step(talk, message)));
  const count = messages.filter((message) => message.part === "narration").length;
  if (count) made.prepend(opener(talk, key, made, `Show narration (${count})`, "Hide narration"));
  return made;
}

async function threadRow(talk, { key, messages, rows }) {
  const summary = element("summary", "", element("span", "name", "Sub-agent"), counted(messages.length, "message"), rows[0].turn.asked && ` · ${rows[0].turn.asked}`);
  const body = element("div", "run");
  const made = element("details", "thread", summary, body);
  const load = () => rowElements(talk, rows);
  if (talk.open.has(key)) body.replaceChildren(...(await load()));
  made.open = talk.open.has(key);
  made.addEventListener("toggle", () => {
    talk.open[made.open ? "add" : "delete"](key);
    if (made.open && !body.querySelector(".message")) fill(body, load, talk.signal);
  });
  return made;
}

function editedFile(talk, { path, state, id, line }) {
  if (!id) return element("li", "missing", element("code", "", path), ` (${WHY_NO_LINK[state]})`);
  return element("li", "", linkTo(talk, id, line && [line, line], element("code", "", path)));
}

function resultsRow(talk, { key, turn }) {
  const files = (turn.files ?? []).map((file) => editedFile(talk, file));
  const commits = (turn.commits ?? []).map(({ id, title }) =>
    element("li", "", linkTo(talk, id, null, element("code", "", id.slice(0, SHORT_HASH)), ` ${title ?? ""}`)));
  const list = element("ul", "", files);
  for (const file of files.slice(FILES_AT_FIRST)) file.classList.add("folded");
  const more = files.length > FILES_AT_FIRST && opener(talk, key, list, `${files.length - FILES_AT_FIRST} more`, "Fewer");
  const entries = [
    files.length > 0 && ["Edited", [list, more]],
    commits.length > 0 && ["Committed", element("ul", "", commits)],
    turn.correction && ["Corrected later", messageLink(talk, turn.correction_id, "", turn.correction), "flag"],
    turn.overtaken && ["Overtaken", turn.overtaken, "flag"],
  ];
  return element("dl", "results", entries.filter(Boolean).flatMap(([label, content, className]) => [element("dt", className, label), element("dd", "", content)]));
}

const ROWS = { message: messageRow, steps: stepsRow, thread: threadRow, results: resultsRow };
