// Calls to the server, with the key of this tab.
import { inPageWords } from "./wording.js";

const TIMEOUT_MS = 60_000;
const KEY_ITEM = "amberdex-key";
const buildListeners = [];

/** The listener hears the build of each answer before its caller does, and may abort a call that would mix two. */
export const watchBuilds = (listener) => buildListeners.push(listener);

/** `status` is HTTP's, or 0 if no answer came. */
export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const storedKey = () => sessionStorage.getItem(KEY_ITEM) ?? "";
export const storeKey = (key) => (key ? sessionStorage.setItem(KEY_ITEM, key) : sessionStorage.removeItem(KEY_ITEM));

async function send(route, { body, signal, key = storedKey() }) {
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  let response, result;
  try {
    response = await fetch(route, {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers: key ? { authorization: `Bearer ${key}` } : {},
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
    });
    result = await response.json();
  } catch {
    signal?.throwIfAborted();
    if (deadline.aborted) throw new Failure(0, "It gave no answer for a minute.");
    if (response) throw new Failure(0, `Its answer, with status ${response.status}, could not be read.`);
    throw new Failure(0, "Check that amberdex serve is still running, and that you are connected.");
  }
  signal?.throwIfAborted();
  if (!response.ok) throw new Failure(response.status, inPageWords(result.error?.message ?? `The status is ${response.status}.`));
  for (const listener of buildListeners) listener(result.build_id);
  signal?.throwIfAborted();
  return { result: { ...result, warnings: result.warnings.map(inPageWords) }, headers: response.headers };
}

/** A server may not know the browser's zone by its name, and is then given the present offset. */
export async function call(route, body, signal) {
  const inZone = async (timezone) => (await send(route, { body: { ...body, timezone }, signal })).result;
  try {
    return await inZone(Intl.DateTimeFormat().resolvedOptions().timeZone);
  } catch (failure) {
    // What was there a moment ago may have gone in a rebuild, and an error names no build.
    if (failure.status === 404) await checkBuild();
    signal?.throwIfAborted();
    if (!failure.message.startsWith("Unknown timezone")) throw failure;
    const minutes = -new Date().getTimezoneOffset();
    return inZone((minutes < 0 ? "-" : "+") + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16));
  }
}

export const checkBuild = () => access().catch(() => {});

/** The scopes that a key opens, and whether the server has keys at all. */
export async function access(key) {
  const { result, headers } = await send("status?all_scopes=true&include_global=true", { key });
  return { scopes: result.available_scopes, build: result.build_id, hasKeys: headers.has("www-authenticate") };
}
