// A whole conversation, with the message that was asked for marked.
import { call } from "./api.js";
import { wholeDocument } from "./documents.js";
import { element } from "./dom.js";
import { counted, isMessage, joined, moment, titleOf } from "./labels.js";
import { marked } from "./marks.js";
import { locate } from "./match.js";

const MESSAGES_AT_ONCE = 25;
const MOST_LISTED = 100;
const MOST_AROUND = 50;
const SPEAKERS = { user: "User", assistant: "Assistant", system: "System", tool: "Tool" };
const FENCED = /(^```[^\n]*\n[\s\S]*?^```$\n?)/m;

/** Every message, without its text. Each file stays together, so that sub-agents do not talk across each other. */
async function outlineOf(found, visibility, signal) {
  const newestFirst = new Map();
  for (let offset = 0; offset !== null; ) {
    const page = await call("search", { ...visibility, session: found.session, limit: MOST_LISTED, offset }, signal);
    for (const hit of page.hits) if (isMessage(hit) && hit.archived === found.archived) newestFirst.set(hit.id, hit);
    offset = page.next_offset;
  }
  return [...Map.groupBy([...newestFirst.values()].reverse(), (hit) => hit.path).values()].flat();
}

/** Gives a function from an id to its text. One call fetches the neighbours too. */
function textsBeside(found, visibility, signal) {
  const texts = new Map([[found.id, found.text]]);
  return async (id) => {
    if (!texts.has(id)) {
      const middle = await call("get", { id, ...visibility, around: MOST_AROUND }, signal);
      for (const message of [...middle.before, middle, ...middle.after]) {
        if (!message.truncated && !texts.has(message.id)) texts.set(message.id, message.text);
      }
    }
    if (!texts.has(id)) texts.set(id, (await wholeDocument(id, visibility, signal)).text);
    return texts.get(id);
  };
}

/** Fenced code is set apart from the prose. */
function blocksOf(text, findRanges, spot) {
  let offset = 0;
  return text.split(FENCED).map((part, index) => {
    const column = spot !== null && offset <= spot && spot < offset + part.length ? spot - offset : null;
    offset += part.length;
    return part && element(index % 2 ? "pre" : "p", "", marked(part, findRanges(part), column));
  });
}

export async function conversationView(found, wanted, visibility, signal) {
  const [outline, { sessions }] = await Promise.all([
    outlineOf(found, visibility, signal),
    call("sessions", { ...visibility, session: found.session }, signal),
  ]);
  const textOf = textsBeside(found, visibility, signal);
  const spot = wanted.at ?? locate(found.text, wanted);

  async function render(start, end) {
    const nodes = [];
    for (let index = start; index < end; index++) {
      const message = outline[index];
      const isFound = message.id === found.id;
      if (index && message.path !== outline[index - 1].path) nodes.push(element("p", "divider", `From ${message.path ?? "another source"}`));
      const made = element("section", `message ${message.role ?? ""}`,
        element("p", "speaker", element("span", "name", SPEAKERS[message.role] ?? "Message"), moment(message.updated_at)),
        blocksOf(await textOf(message.id), wanted.findRanges, isFound ? spot : null));
      made.classList.toggle("found", isFound && (spot !== null || index > 0));
      nodes.push(made);
    }
    return nodes;
  }

  return {
    title: sessions[0]?.title ?? titleOf(found),
    facts: joined(counted(outline.length, "message"), found.scope, moment(sessions[0]?.started_at), found.archived && "archived", `session ${found.session}`),
    style: "talk",
    run: { count: outline.length, step: MESSAGES_AT_ONCE, noun: "messages", render },
    focus: Math.max(outline.findIndex((message) => message.id === found.id), 0),
    spot,
    subject: found.id,
  };
}
