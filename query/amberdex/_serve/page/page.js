// Retrieved text only ever becomes text nodes, never markup.
const find = (selector) => document.querySelector(selector);
const form = find("#controls");
const dialog = find("dialog");
let key = "";
let pending = null;
let timer = 0;
let nextOffset = null;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

async function call(route, body, signal) {
  const headers = key ? { authorization: `Bearer ${key}` } : {};
  const response = await fetch(route, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal });
  const result = await response.json();
  find("#unlock").hidden = response.status !== 401;
  if (!response.ok) throw new Error(result.error.message);
  return result;
}

function request(offset) {
  const body = { offset };
  for (const [name, value] of new FormData(form)) {
    if (name === "scope") Object.assign(body, value ? { scopes: [value] } : { all_scopes: true });
    else if (value) body[name] = name.startsWith("include_") || value;
  }
  return body;
}

function facts(item) {
  const place = item.path && item.start_line ? `${item.path}:${item.start_line}` : item.path;
  const tags = item.tags.map((tag) => `#${tag}`).join(" ");
  const parts = [place, item.scope, item.role ?? item.kind, item.status, item.updated_at?.slice(0, 10), tags];
  return [...parts, item.archived && "archived"].filter(Boolean).join(" · ");
}

function highlighted(hit) {
  const characters = [...hit.snippet]; // offsets count code points
  const parts = [];
  let position = 0;
  for (const [start, end] of hit.highlights) {
    parts.push(characters.slice(position, start).join(""), element("mark", "", characters.slice(start, end).join("")));
    position = end;
  }
  return [...parts, characters.slice(position).join("")];
}

function card(hit) {
  const confidence = element("span", `confidence ${hit.confidence}`, hit.confidence);
  const button = element("button", "hit",
    element("span", "heading", hit.heading ?? hit.title ?? hit.role ?? hit.id, confidence),
    element("span", `text ${hit.kind}`, ...highlighted(hit)),
    element("span", "facts", facts(hit), element("br", ""), hit.reason));
  button.addEventListener("click", () => open(hit));
  return element("li", "", button);
}

function showEmpty(title, advice) {
  find("#hits").replaceChildren();
  find("#summary").textContent = "";
  find("#more").hidden = true;
  find("#empty").hidden = false;
  find("#empty h2").textContent = title;
  find("#empty p").textContent = advice;
}

async function search(offset = 0) {
  pending?.abort();
  pending = new AbortController();
  try {
    const result = await call("search", request(offset), pending.signal);
    const synonyms = Object.entries({ ...result.synonyms, ...result.spellings }).map(([word, others]) => `${word} also searched as: ${others.join(", ")}`);
    find("#warnings").replaceChildren(...[...result.warnings, ...synonyms].map((text) => element("li", "", text)));
    if (!result.hits.length && !offset) {
      return showEmpty("Nothing fits", "Try other words, fewer filters, another scope, or any confidence.");
    }
    find("#hits")[offset ? "append" : "replaceChildren"](...result.hits.map(card));
    const count = find("#hits").children.length;
    find("#summary").textContent = result.query.trim() ? `${count} ${count === 1 ? "hit" : "hits"}, ${result.mode}` : "Newest first";
    find("#empty").hidden = true;
    nextOffset = result.next_offset;
    find("#more").hidden = nextOffset === null;
  } catch (error) {
    if (error.name !== "AbortError") showEmpty("The search failed", error.message);
  }
}

function body(found, hit) {
  if (found.kind === "message") {
    return [...found.before, found, ...found.after].map((message) => element("div", message === found ? "found" : "",
      element("p", "facts", facts(message)), element("p", "text", message.text)));
  }
  const text = element("p", `text ${found.kind}`, found.text);
  if (found.end_line > found.start_line) {
    const lines = found.text.split(/(?<=\n)/);
    const [start, end] = [hit.start_line - found.start_line, hit.end_line - found.start_line + 1];
    const part = (from, to) => lines.slice(from, to).join("");
    text.replaceChildren(part(0, start), element("span", "found", part(start, end)), part(end));
  }
  return [element("p", "text facts", found.properties ?? ""), text];
}

async function open(hit) {
  find("#document-title").textContent = hit.title ?? hit.id;
  try {
    const around = hit.session ? 3 : 0;
    const found = await call("get", { id: hit.id, scopes: [hit.scope], include_archived: hit.archived, around });
    find("#document-facts").textContent = [facts(found), ...found.warnings].join(" · ");
    find("#document-body").replaceChildren(...body(found, hit));
  } catch (error) {
    find("#document-facts").textContent = error.message;
    find("#document-body").replaceChildren();
  }
  dialog.showModal();
  find("#document-body .found")?.scrollIntoView({ block: "center" });
}

async function start() {
  try {
    const scopes = (await call("status?include_global=true")).available_scopes;
    const options = scopes.map((scope) => new Option(scope, scope));
    form.scope.replaceChildren(...options, ...(scopes.length > 1 ? [new Option("all scopes", "")] : []));
    await search();
  } catch (error) {
    showEmpty(find("#unlock").hidden ? "The server cannot be reached" : "A key is needed", error.message);
  }
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(search, 80);
});
form.addEventListener("submit", (event) => event.preventDefault());
find("#more").addEventListener("click", () => search(nextOffset));
find("#unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  key = find("#key").value.trim();
  form.query.focus();
  start();
});
dialog.addEventListener("mousedown", (event) => {
  const box = dialog.getBoundingClientRect();
  const inside = event.x >= box.left && event.x <= box.right && event.y >= box.top && event.y <= box.bottom;
  if (!inside) dialog.close();
});
document.addEventListener("keydown", (event) => {
  if (dialog.open) return;
  const stops = [form.query, ...document.querySelectorAll(".hit")];
  const at = stops.indexOf(document.activeElement);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && at >= 0) stops[at + step]?.focus();
  else if (event.key === "Enter" && at === 0) stops[1]?.click();
  else if (event.key === "/" && !event.target.matches("input")) form.query.select();
  else return;
  event.preventDefault();
});
start();
