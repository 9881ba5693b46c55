// Making elements. Strings only ever become text nodes, so nothing in an index is read as HTML.

/** An attribute whose value is a function is an event's listener. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (name === "style") Object.assign(made.style, value);
    else if (value != null && value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) made.classList.add(...classes);
  fill(made, ...children);
  return made;
}

/** Children may be nested in arrays, and false or null ones are left out. */
export function fill(parent, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) fragment.append(child);
  }
  parent.replaceChildren(fragment);
}

export const byId = (id) => document.getElementById(id);

/** The same as `fill`, but the focus passes from an old element to a new one with the same id. */
export function refill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.id;
  fill(parent, ...children);
  if (focused) focus(focused);
}

export const focus = (id) => byId(id)?.focus({ preventScroll: true });

/** Users' text, which may run from right to left without disturbing what is round it. */
export const isolated = (text) => element("bdi", {}, text);

export function checkbox(id, checked, changed, ...label) {
  const change = ({ target }) => changed(target.checked);
  return element("label", {}, element("input", { id, type: "checkbox", checked, change }), label);
}

/** Each option is its value and its text. */
export function select(attributes, options, chosen) {
  const option = ([value, text]) => element("option", { value, selected: value === chosen }, text);
  return element("select", attributes, options.map(option));
}

/** The text with a `mark` for each [start, end]. The server counts code points, not UTF-16 units. */
export function highlighted(text, highlights) {
  const characters = Array.from(text);
  const edges = [0, ...highlights.flat()];
  return edges.map((start, at) => {
    const piece = characters.slice(start, edges[at + 1]).join("");
    return at % 2 ? element("mark", {}, piece) : piece;
  });
}

let clickEnded = Promise.resolve();

addEventListener("pointerdown", ({ target }) => {
  // An open menu swallows the release.
  if (!target.closest("a, button, summary, label:has([type=checkbox])")) return;
  clickEnded = new Promise((resolve) => {
    const ended = new AbortController();
    const end = () => {
      ended.abort();
      setTimeout(resolve);
    };
    for (const name of ["pointerup", "pointercancel", "contextmenu"]) {
      addEventListener(name, end, { signal: ended.signal });
    }
  });
});

/** Wait for any click that has begun, since it is lost if its element is replaced meanwhile. */
export const afterClick = () => clickEnded;
