// Numbers and values as people read them.

export const whole = (n) => n.toLocaleString("en");

export const counted = (n, noun, plural = `${noun}s`) => `${whole(n)} ${n === 1 ? noun : plural}`;

/** Null is how JSON spells minus infinity. */
export function fixed(value) {
  if (value === null || value === -Infinity) return "−∞";
  return value
    .toFixed(3)
    .replace(/^-(?=0\.000)/, "")
    .replace("-", "−");
}

export const signed = (value) => (value >= 0.0005 ? "+" : "") + fixed(value);

export const brief = (value) => String(Number(value.toPrecision(3)));

export const percent = (share) => `${Number((100 * share).toFixed(1))}%`;

export function probability(value) {
  if (value == null) return "";
  return value && value < 1e-4 ? value.toExponential(2) : value.toPrecision(3);
}

/** A value of the metadata. */
export function spelt(value) {
  if (Array.isArray(value)) return value.map(spelt).join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

/** A printed model, with its estimated parameters rounded. */
export const shortModel = (printed) =>
  printed.replace(/=(\d+\.\d{5,})/g, (_, value) => `=${Number(Number(value).toPrecision(4))}`);
