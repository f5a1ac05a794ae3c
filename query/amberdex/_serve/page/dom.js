// Making elements. Retrieved text only ever becomes text nodes, never markup.
export const find = (selector) => document.querySelector(selector);

/** Children that are null, false or empty are left out. */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

export function button(label, action) {
  const made = element("button", "", label);
  made.addEventListener("click", action);
  return made;
}

export const items = (texts) => texts.map((text) => element("li", "", text));

/** False also for what the style sheet hides, such as the list behind a document on a phone. */
export const isShown = (node) => node.offsetParent !== null && getComputedStyle(node).visibility === "visible";
