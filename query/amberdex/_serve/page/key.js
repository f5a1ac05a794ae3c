// The key field, and what the key opens.
import { access, storedKey, storeKey, watchBuilds } from "./api.js";
import { offerScopes } from "./controls.js";
import { find } from "./dom.js";

const UNKNOWN = "The server does not know that key.";
// The build whose scopes are on offer.
let knownBuild = null;
let hasTyped = false;

export function askForKey() {
  if (find("#key").hidden) show("Enter another key.");
  find("#key").focus();
}

function show(message, { isWrong = false, isOpen = false } = {}) {
  find("#unlock").hidden = false;
  find("#unlock").classList.toggle("wrong", isWrong);
  find("#key-state").textContent = message;
  find("#key").ariaInvalid = String(isWrong);
  find("#key").hidden = find("#use-key").hidden = isOpen;
  find("#forget-key").hidden = !storedKey();
}

function showAccess({ scopes, build, hasKeys }) {
  knownBuild = build;
  offerScopes(scopes);
  if (!hasKeys) find("#unlock").hidden = true;
  else if (storedKey()) show("Your key is in use, in this tab only.", { isOpen: true });
  else show("You see what is public. A key may open more.");
}

/** Asks until it has an answer. A failure is not shown, since the list shows the same one. */
export function learnAccess() {
  if (!knownBuild) access(storedKey()).then(showAccess, () => {});
}

export function watchKey(onChange) {
  find("#controls").addEventListener("input", () => (hasTyped = true));
  watchBuilds((build) => {
    if (!knownBuild || build === knownBuild) return;
    knownBuild = build;
    access(storedKey()).then(({ scopes }) => offerScopes(scopes), () => {});
  });
  find("#unlock").addEventListener("submit", async (event) => {
    event.preventDefault();
    const key = find("#key").value.trim();
    // A header cannot carry other characters, and no key has them.
    if (!/^[ -~]+$/.test(key)) return show(UNKNOWN, { isWrong: true });
    show("Checking the key…");
    try {
      const granted = await access(key);
      storeKey(key);
      find("#key").value = "";
      showAccess(granted);
      find("[name=q]").focus();
      onChange();
    } catch (error) {
      show(error.status === 401 ? UNKNOWN : `The key could not be checked. ${error.message}`, { isWrong: true });
      find("#key").select();
    }
  });
  find("#forget-key").addEventListener("click", () => {
    storeKey("");
    location.reload();
  });
  addEventListener("locked-out", () => {
    const isAsking = !find("#unlock").hidden && !find("#key").hidden;
    if (isAsking) return;
    if (storedKey()) show("The server no longer takes your key.", { isWrong: true });
    else show("This server needs a key.");
    // Only on arrival: later, what is being typed would go into the key's field.
    if (!knownBuild && !hasTyped) find("#key").focus();
  });
}
