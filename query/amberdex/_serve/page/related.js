// What is linked to the open document. For a file that is its history, or the story of one line.
import { call } from "./api.js";
import { button, element, find, items } from "./dom.js";
import { choose, covers, markStories, startChoosing } from "./line_choice.js";
import { fill } from "./notices.js";
import { missingFile } from "./places.js";
import { shortStory, turnStory } from "./stories.js";

const MOST_ENTRIES = 100;
const HEADINGS = {
  edited: "Files edited",
  committed: "Files changed",
  edited_in: "Conversations",
  committed_in: "Commits",
  mentioned_by: "Memories and notes",
  mentions: "Files that it is about",
  used_by: "Used by",
  uses: "Uses",
  references: "Links to",
  referenced_by: "Linked from",
  read: "Files read",
  read_in: "Read in",
  similar: "Similar",
};
const CHANGES = ["edited_in", "committed_in"];
const panel = find("#related");

const newestFirst = (entries) => entries.toSorted((a, b) => (b.updated_at ?? "").localeCompare(a.updated_at ?? ""));
const section = (heading, rows) => rows.length > 0 && element("section", "", element("h4", "", heading), element("ul", "", rows));

function groupOf(relation, first, request, signal) {
  const box = element("section", "");
  function contentOf(result) {
    const shown = result.entries.filter((entry) => entry.relation === relation);
    const rest = result.more[relation] && `${result.more[relation]} more`;
    const all = { ...request, relations: [relation], limit: MOST_ENTRIES };
    const grow = async () => {
      await fill(box, async () => contentOf(await call("related", all, signal)), signal);
      box.querySelectorAll("a")[shown.length]?.focus();
    };
    return [
      element("h4", "", HEADINGS[relation] ?? relation),
      element("ul", "", shown.map((entry) => shortStory(entry, result))),
      element("p", "facts", rest && (result === first ? button(rest, grow) : rest)),
    ];
  }
  box.append(...contentOf(first));
  return box;
}

function groupsOf(result, request, signal, leftOut = []) {
  const relations = [...new Set(result.entries.map((entry) => entry.relation))];
  return relations.filter((relation) => !leftOut.includes(relation)).map((relation) => groupOf(relation, result, request, signal));
}

function legend() {
  return element("div", "facts legend",
    element("p", "", "Choose a line to see why it is so: click it, or use ↑ ↓ and Enter."),
    element("p", "", element("span", "talked", "written in a conversation"), element("span", "cited", "cited by a memory")));
}

async function ofTheDocument(request, file, signal) {
  const result = await call("related", request, signal);
  const groups = groupsOf(result, request, signal);
  const missing = section("Also changed", result.missing.map((path) => element("li", "", missingFile(path))));
  const afterTheFiles = Number(["edited", "committed"].includes(result.entries[0]?.relation));
  return [
    element("h3", "", file ? "History of this file" : "Related"),
    element("ul", "remarks", items(result.warnings)),
    file && legend(),
    !groups.length && !missing && element("p", "facts", "Nothing is linked to this."),
    groups.toSpliced(afterTheFiles, 0, missing),
  ];
}

/** What wrote the very line is told in full. Failing that, what wrote the lines around it is. */
function storyOf(line, result) {
  const changes = result.entries.filter((entry) => CHANGES.includes(entry.relation) && entry.lines.length);
  const exact = changes.filter((entry) => covers(entry.lines, line));
  const isExact = exact.length > 0;
  const [turns, commits] = CHANGES.map((relation) =>
    (isExact ? exact : changes).filter((entry) => entry.relation === relation).slice(0, isExact ? undefined : 1));
  const short = (entries) => newestFirst(entries).map((entry) => shortStory(entry, result));
  return {
    main: [
      !turns.length && element("p", "facts", `No recorded conversation ${changes.length ? "" : "or commit "}is known to have written this line.`),
      section(isExact ? "The conversation that wrote it" : "A conversation that wrote lines near it", turns.map((entry) => turnStory(entry, result))),
      section(isExact ? "Committed in" : "A commit of lines near it", short(commits)),
    ],
    nearby: section("Other changes near it", short(changes.filter((entry) => !turns.includes(entry) && !commits.includes(entry)))),
  };
}

async function ofTheLine(line, request, signal) {
  const result = await call("related", request, signal);
  const leave = button("Whole file", () => {
    find("#text").focus();
    choose(null);
  });
  const head = element("header", "", element("h3", "", `Line ${line}`, result.symbol && [" in ", element("code", "", result.symbol)]), leave);
  const { main, nearby } = storyOf(line, result);
  const hasMemories = result.entries.some((entry) => entry.relation === "mentioned_by");
  return [
    head,
    element("ul", "remarks", items(result.warnings)),
    main,
    hasMemories && groupOf("mentioned_by", result, request, signal),
    nearby,
    groupsOf(result, request, signal, [...CHANGES, "mentioned_by", "read_in"]),
  ];
}

/** `view.file` is the document if its lines can be chosen. Then `view.line` is chosen, or `view.matchedLine` told of. */
export function showRelated(view, visibility, signal) {
  const { file, line = null, matchedLine = null } = view;
  const request = { id: view.subject, ...visibility, with_lines: true };
  let pending = new AbortController();
  function show(line) {
    pending.abort();
    pending = new AbortController();
    const own = AbortSignal.any([signal, pending.signal]);
    panel.scrollTop = 0;
    if (line === null) fill(panel, () => ofTheDocument(request, file, own), own);
    else fill(panel, () => ofTheLine(line, { ...request, id: `${file.id}:${line}` }, own), own);
  }
  startChoosing(line, show);
  show(line ?? matchedLine);
  // The marks are only a guide, and the panel says so if the server fails.
  if (file) call("related", { ...request, relations: ["committed_in"], limit: 1 }, signal).then(({ lines }) => markStories(lines), () => {});
}
