// The conditions of `where`, which the user never has to spell.

export const SIGNS = {
  "=": "is",
  "!=": "is not",
  "^=": "starts with",
  ">=": "is at least",
  "<=": "is at most",
  ">": "is above",
  "<": "is below",
};

const CONDITION = /^\s*([^<>=!]+?)(?::text)?\s*(>=|<=|>|<|!?\^=|!=|==?)\s*(.*?)\s*$/s;

export function parsed(condition) {
  const [, key, sign, value] = condition.match(CONDITION) ?? [];
  return { key, sign: sign === "==" ? "=" : sign, value };
}

/** It compares texts, so that 1.10 is not 1.1, and it holds even if the value starts with a sign. */
export const exactly = (key, value) => `${key}:text==${value}`;

/** The key, if the condition asks for one of its values. */
export function clickedKey(condition) {
  const { key, sign } = parsed(condition);
  return sign === "=" ? key : null;
}

export function inWords(condition) {
  const { key, sign, value } = parsed(condition);
  return sign in SIGNS ? `${key} ${SIGNS[sign]} ${value}` : condition;
}
