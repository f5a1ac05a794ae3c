// A button or link may vanish when it is pressed. The focus then goes to the part of the page that held it.
import { find, isShown } from "./dom.js";

const HOME_OF_PART = { "#related": "#related", "#reader": "#text", "#finder": "#summary", body: "#summary" };

export function watchFocus() {
  let [held, homes] = [null, []];
  document.addEventListener("focusin", ({ target }) => {
    held = target;
    homes = Object.entries(HOME_OF_PART).filter(([part]) => target.closest(part)).map(([, home]) => find(home));
  });
  document.addEventListener("pointerdown", ({ target }) => held?.contains(target) || (held = null));
  new MutationObserver(() => {
    const isLost = held && !isShown(held) && [held, document.body].includes(document.activeElement);
    if (isLost) [...homes, find("#text")].find(isShown)?.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "class"] });
}
