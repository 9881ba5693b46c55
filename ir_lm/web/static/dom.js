// Making elements. Strings only ever become text nodes, so nothing in an index is read as HTML.

export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (name === "style") Object.assign(made.style, value);
    else if (value != null && value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  fill(made, ...children);
  return made;
}

/** Children may be nested in arrays, and false or null ones are left out. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((it) => it != null && it !== false));
}

export const byId = (id) => document.getElementById(id);

export const problem = (error) => element("p.problem", { role: "alert" }, error.message);

export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** Null is how JSON spells minus infinity. */
export const fixed = (value, digits = 3) => (value?.toFixed(digits) ?? "-∞").replace("-", "−");

export const brief = (value) => String(Number(value.toPrecision(3)));

export const percent = (share) => `${Number((100 * share).toFixed(1))}%`;

export function probability(value) {
  if (value == null) return "";
  return value && value < 1e-4 ? value.toExponential(1) : value.toFixed(4);
}
