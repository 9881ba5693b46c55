/** Ask the server. `pairs` is a list of [name, value]; a refusal throws with the server's message. */
export async function ask(path, pairs = [], signal = undefined) {
  let response;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(pairs)}`, { signal });
  } catch {
    throw new Error("The server cannot be reached. Is ir-lm serve still running?");
  }
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The server answered with status ${response.status}.`);
}
