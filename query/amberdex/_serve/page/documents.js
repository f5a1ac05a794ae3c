// Fetching whole texts, which the server gives in pieces.
import { call } from "./api.js";

export async function wholeDocument(id, visibility, signal) {
  const first = await call("get", { id, ...visibility }, signal);
  let [last, text, offset] = [first, first.text, 0];
  while (last.truncated) {
    offset += [...last.text].length;
    last = await call("get", { id, ...visibility, offset }, signal);
    if (last.build_id !== first.build_id) return wholeDocument(id, visibility, signal);
    text += last.text;
  }
  return { ...last, text, start_line: first.start_line };
}
