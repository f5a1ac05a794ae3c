// The list of a conversation's requests, which follows the reader and leads to any turn. J and K go one on and one back.
import { rowAtTop } from "./bookmark.js";
import { button, element, find } from "./dom.js";

const STEP_OF_KEY = { j: 1, k: -1 };

/** A match is shown with what comes before it, which may be the end of another turn. */
function rowBeingRead(pane) {
  const match = pane.querySelector(".spot") ?? pane.querySelector(".found");
  const [view, top] = [pane.getBoundingClientRect(), match?.getBoundingClientRect().top];
  return top >= view.top && top < view.bottom ? match.closest("#text > .run > *") : rowAtTop(pane);
}

/** `showTurn(turn)` scrolls to it, and resolves to its first element. Gives the function that makes the menu follow. */
export function showTurnBar(pane, turns, showTurn, signal) {
  if (turns.length < 2) return;
  const menu = element("select", "", turns.map((turn) => new Option(`${turn.number} of ${turns.length} · ${turn.asked ?? "No request"}`)));
  menu.ariaLabel = "Requests";
  // The last turns cannot come to the top, so the menu follows only a scroll that no jump made.
  let [jumps, jumpedTo] = [0, null];

  async function jump(index, takesFocus) {
    if (!turns[index]) return;
    menu.selectedIndex = index;
    jumps++;
    const first = await showTurn(turns[index]).finally(() => jumps--);
    jumpedTo = pane.scrollTop;
    if (takesFocus) (first?.matches(".message") ? first : pane).focus({ preventScroll: true });
  }

  function follow() {
    const row = !jumps && pane.scrollTop !== jumpedTo && rowBeingRead(pane);
    if (row) menu.selectedIndex = row.dataset.turn - 1;
  }

  function stepper(label, sign, key) {
    const made = button(sign, () => jump(menu.selectedIndex + STEP_OF_KEY[key]));
    return Object.assign(made, { className: "plain", ariaLabel: label, ariaKeyShortcuts: key, title: `${label} (${key})` });
  }

  const keys = element("span", "shortcuts", element("kbd", "", "j"), element("kbd", "", "k"), " turns");
  const bar = element("div", "turn-bar", stepper("Previous turn", "↑", "k"), stepper("Next turn", "↓", "j"), menu, keys);
  menu.addEventListener("change", () => jump(menu.selectedIndex));
  pane.addEventListener("scroll", follow, { signal });
  document.addEventListener("keydown", (event) => {
    const isForUs = !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select"));
    if (isForUs && STEP_OF_KEY[event.key]) jump(menu.selectedIndex + STEP_OF_KEY[event.key], true);
  }, { signal });
  find("#reader > header").append(bar);
  signal.addEventListener("abort", () => bar.remove());
  return follow;
}
