// Documents, times and counts in words.
const SHORT_HASH = 7;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const linesInWords = ([first, last]) => (first === last ? `line ${first}` : `lines ${first}–${last}`);
export const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");

/** Midnight in UTC stands for a date without a time, which is that day in every zone. */
const isBareDay = (time) => time.endsWith("T00:00:00Z");
export const day = (time) =>
  time && new Date(time).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: isBareDay(time) ? "UTC" : undefined });
export const moment = (time) =>
  time && (isBareDay(time) ? day(time) : new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }));

export const isMessage = (item) => Boolean(item.session) && (item.kind === "message" || ["user", "assistant"].includes(item.role));

export const shortSession = (id) => id.replace(/^([\da-f]{8})(?:-[\da-f]{4}){3}-[\da-f]{12}$/, "$1");

export function titleOf(item) {
  if (isMessage(item)) return item.title && item.title !== item.session ? item.title : "Untitled conversation";
  return (item.kind === "commit" ? item.title : item.heading) ?? item.title ?? item.id;
}

export function placeOf(item) {
  if (item.kind === "commit") return item.id.slice(0, SHORT_HASH);
  if (isMessage(item)) return item.role;
  return item.path && item.start_line ? `${item.path}:${item.start_line}` : item.path;
}

export function factsOf(item, place) {
  const tags = item.tags.map((tag) => `#${tag}`).join(" ");
  return joined(place, item.scope, day(item.updated_at), item.status, tags, item.archived && "archived", item.overtaken);
}
