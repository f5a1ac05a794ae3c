// A conversation's turns as the rows in which they are read, and the texts that are fetched as rows need them.
import { call } from "./api.js";
import { wholeDocument } from "./documents.js";

// It counts for the message and again for its turns, and a character can take 12 bytes of a response.
const MOST_CHARS = 100_000;
const MOST_STEPS_IN_A_ROW = 40;
const STEPS = ["narration", "command", "error"];

/** A row is a `message`, a stretch of `steps`, a sub-agent's `thread` with rows of its own, or a turn's `results`. */
function rowsOfTurn(turn, threadsAfter) {
  const rows = [];
  for (const message of turn.messages) {
    const [kind, last] = [STEPS.includes(message.part) ? "steps" : "message", rows.at(-1)];
    if (kind === "steps" && last?.kind === kind && last.messages.length < MOST_STEPS_IN_A_ROW) last.messages.push(message);
    else rows.push({ kind, key: message.id, turn, messages: [message] });
    for (const turns of threadsAfter.get(message.id) ?? []) {
      const messages = turns.flatMap((each) => each.messages);
      rows.push({ kind: "thread", key: `thread ${messages[0].id}`, turn, messages, rows: turns.flatMap((each) => rowsOfTurn(each, new Map())) });
    }
  }
  return [...rows, { kind: "results", key: `results ${rows[0].key}`, turn, messages: [] }];
}

export async function outlineOf(found, visibility, signal) {
  const turnsAround = async (id) => (await call("get", { id, ...visibility, turns: true, max_chars: MOST_CHARS }, signal)).turns;
  const all = await turnsAround(found.id);
  const messages = new Map(all.flatMap((turn) => turn.messages.map((message) => [message.id, message])));
  const byFirstId = new Map(all.map((turn) => [turn.messages[0].id, turn]));
  messages.get(found.id).text = found.text;

  /** By id, since the index may have been rebuilt meanwhile. */
  async function fetchAround(id) {
    for (const { messages: fetched, ...results } of await turnsAround(id)) {
      if (results.files && byFirstId.has(fetched[0].id)) Object.assign(byFirstId.get(fetched[0].id), results);
      for (const message of fetched) if (messages.has(message.id)) messages.get(message.id).text ??= message.text;
    }
  }

  async function fill(row) {
    for (const message of row.kind === "thread" ? [] : row.messages) {
      if (message.text === null) await fetchAround(message.id);
      message.text ??= (await wholeDocument(message.id, visibility, signal)).text;
    }
    if (row.kind === "results" && !row.turn.files) await fetchAround(row.turn.messages.at(-1).id);
  }

  const turns = all.filter((turn) => !turn.delegated_after);
  const threads = Map.groupBy(all.filter((turn) => turn.delegated_after), (turn) => turn.thread).values();
  const threadsAfter = Map.groupBy(threads, ([first]) => first.delegated_after);
  turns.forEach((turn, index) => (turn.number = index + 1));
  return { turns, rows: turns.flatMap((turn) => rowsOfTurn(turn, threadsAfter)), messageCount: messages.size, fill };
}
