// What each step of the history looked like when it was left, so that Back, Forward and a reload return there.
const ITEM = "amberdex-steps";
const MOST_STEPS = 60;
const describers = new Map();
let present = null;

const stored = () => JSON.parse(sessionStorage.getItem(ITEM)) ?? [];

/** `describe` gives the part's place, or nothing while the part is still on its way there. */
export const rememberPlaceOf = (part, describe) => describers.set(part, describe);

export const placeLeft = (part) => stored().find((step) => step.id === present)?.[part];

/** Not kept with the history entry, which is out of reach by the time that Back is known of. */
export function leaveStep() {
  const places = [...describers].map(([part, describe]) => [part, describe() ?? placeLeft(part)]);
  const others = stored().filter((step) => step.id !== present).slice(1 - MOST_STEPS);
  sessionStorage.setItem(ITEM, JSON.stringify([...others, { id: present, ...Object.fromEntries(places) }]));
}

export function enterStep() {
  if (!history.state?.step) history.replaceState({ ...history.state, step: Math.random() }, "");
  present = history.state.step;
}
