// What is linked to the open document, by relation.
import { call } from "./api.js";
import { hitLink } from "./cards.js";
import { button, element, find, items } from "./dom.js";
import { day, isMessage, joined, placeOf, titleOf } from "./labels.js";
import { failureNotice, patiently } from "./notices.js";

const MOST_ENTRIES = 100;
const HEADINGS = {
  edited: "Files edited",
  committed: "Files changed",
  edited_in: "Edited in",
  committed_in: "Commits",
  mentioned_by: "Mentioned by",
  mentions: "Mentions",
  used_by: "Used by",
  uses: "Uses",
  references: "Links to",
  referenced_by: "Linked from",
  read: "Files read",
  read_in: "Read in",
  similar: "Similar",
};

function entryOf(entry, result) {
  const link = hitLink(entry, result, "link",
    element("span", "name", titleOf(entry)),
    element("span", "facts", joined(!isMessage(entry) && placeOf(entry), day(entry.updated_at), entry.archived && "archived", entry.overtaken)),
    entry.reply && element("span", "facts", entry.reply));
  link.title = entry.reason;
  return element("li", "", link);
}

/** Fills the box with what the route answers, or says why it cannot. */
async function fill(box, request, signal, contentOf) {
  const say = (message) => box.replaceChildren(message);
  try {
    box.replaceChildren(...contentOf(await patiently(call("related", request, signal), "Loading…", signal, say)));
  } catch (error) {
    if (!signal.aborted) say(failureNotice(error, () => fill(box, request, signal, contentOf)));
  }
}

function groupOf(relation, result, request, signal) {
  const box = element("section", "");
  const contentOf = ({ entries, more }, canGrow) => {
    const shown = entries.filter((entry) => entry.relation === relation);
    const rest = more[relation] && `${more[relation]} more`;
    const all = { ...request, relations: [relation], limit: MOST_ENTRIES };
    const grow = async () => {
      await fill(box, all, signal, (longer) => contentOf(longer, false));
      box.querySelectorAll("a")[shown.length]?.focus();
    };
    return [
      element("h4", "", HEADINGS[relation] ?? relation),
      element("ul", "", shown.map((entry) => entryOf(entry, result))),
      element("p", "facts", rest && (canGrow ? button(rest, grow) : rest)),
    ];
  };
  box.append(...contentOf(result, true));
  return box;
}

export function showRelated(request, signal) {
  return fill(find("#related"), request, signal, (result) => {
    const relations = [...new Set(result.entries.map((entry) => entry.relation))];
    return [
      element("h3", "", "Related", result.symbol && [" to ", element("code", "", result.symbol)]),
      element("ul", "remarks", items(result.warnings)),
      relations.length ? "" : element("p", "facts", "Nothing is linked to this."),
      ...relations.map((relation) => groupOf(relation, result, request, signal)),
    ];
  });
}
