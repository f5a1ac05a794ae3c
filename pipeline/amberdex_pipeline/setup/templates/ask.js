// Written by `amberdex setup`, which replaces it. `amberdex setup --remove` deletes it.
import { spawn } from "node:child_process";

const COMMAND = $COMMAND;
const TIMEOUT_MS = $TIMEOUT;

// What `amberdex hook` has to add at an event. It is empty if anything goes wrong.
function run(event) {
  return new Promise((resolve) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const timer = setTimeout(() => (child.kill("SIGKILL"), resolve("")), TIMEOUT_MS);
    const end = (reply) => (clearTimeout(timer), resolve(reply));
    const chunks = [];
    child.on("error", () => end(""));
    child.on("close", () => end(Buffer.concat(chunks).toString()));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  })
    .then((reply) => JSON.parse(reply).additionalContext ?? "")
    .catch(() => "");
}

// One at a time, since an event may leave text for the next.
let queue = Promise.resolve();
const ask = (event) => (queue = queue.then(() => run(event)));

// A handler that fails must not stop the agent.
const safely =
  (handler) =>
  async (...given) => {
    try {
      return await handler(...given);
    } catch {}
  };
