// A whole conversation as turns, with the message that was asked for marked.
import { call } from "./api.js";
import { bookmarkIn, keepBookmark, returnTo, rowWithKey } from "./bookmark.js";
import { counted, joined, moment, shortSession, titleOf } from "./labels.js";
import { locate } from "./match.js";
import { outlineOf } from "./outline.js";
import { showTurnBar } from "./turnbar.js";
import { rowElements } from "./turns.js";

const ROWS_AT_ONCE = 20;

const holds = (row, id) => row.messages.some((message) => message.id === id);

/** The keys of the folds that hide the message. */
function foldsAround(rows, id) {
  const row = rows.find((each) => holds(each, id));
  if (row.kind === "thread") return [row.key, ...foldsAround(row.rows, id)];
  return row.kind === "message" || row.messages.find((message) => message.id === id).part === "narration" ? [row.key] : [];
}

export async function conversationView(found, wanted, visibility, signal) {
  const [outline, { sessions }] = await Promise.all([
    outlineOf(found, visibility, signal),
    call("sessions", { ...visibility, session: found.session }, signal),
  ]);
  const { rows, turns } = outline;
  const spot = wanted.at ?? locate(found.text, wanted);
  const focus = rows.findIndex((row) => holds(row, found.id));
  // A link to the first message is one to the conversation.
  const isMarked = spot !== null || found.id !== turns[0].messages[0].id || rows[0].kind === "steps";
  const open = new Set([...(bookmarkIn(found.id)?.open ?? []), ...(isMarked ? foldsAround(rows, found.id) : [])]);
  let hasArrived = false;

  /** Takes the reader's `moveTo(index, scroll)`, and its way of scrolling to the match. */
  async function arrive(pane, moveTo, scrollToMatch) {
    async function showTurn(turn) {
      const index = rows.findIndex((row) => row.turn === turn);
      const scroll = () => rowWithKey(pane, rows[index].key).scrollIntoView({ block: "start" });
      // Near the end of what is shown, there may be too little below it to bring it to the top.
      const isShown = [index, Math.min(index + ROWS_AT_ONCE, rows.length) - 1].every((each) => rowWithKey(pane, rows[each].key));
      if (isShown && pane.checkVisibility({ visibilityProperty: true })) scroll();
      else await moveTo(index, scroll);
      return rowWithKey(pane, rows[index].key);
    }
    const [bookmark, isFirstTime] = [bookmarkIn(found.id), !hasArrived];
    hasArrived = true;
    const follow = isFirstTime ? showTurnBar(pane, turns, showTurn, signal) : undefined;
    const left = rows.findIndex((row) => row.key === bookmark?.key);
    await (left < 0 ? moveTo(focus, scrollToMatch) : moveTo(left, () => returnTo(pane, bookmark)));
    follow?.();
    if (isFirstTime) keepBookmark(pane, found.id, open, signal);
  }

  const talk = { found, spot, isMarked, findRanges: wanted.findRanges, outline, open, signal };
  const counts = [counted(turns.length, "turn"), counted(outline.messageCount, "message")];
  return {
    title: sessions[0]?.title ?? titleOf(found),
    facts: joined(counts, found.scope, sessions[0]?.started_at && `began ${moment(sessions[0].started_at)}`, found.archived && "archived", `session ${shortSession(found.session)}`),
    style: "talk",
    run: { count: rows.length, step: ROWS_AT_ONCE, noun: "messages", render: (start, end) => rowElements(talk, rows.slice(start, end)) },
    focus,
    spot,
    subject: found.id,
    arrive,
  };
}
