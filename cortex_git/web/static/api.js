// Asks the server, and keeps its latest answers until the base changes.

const MOST_KEPT = 120;
const kept = new Map();

export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
}

/** Rejects with an object that has a `message` and a `hint`. */
export async function askAfresh(name, values = {}) {
  const response = await fetch(`api/${name}?${query(values)}`).catch(() => null);
  if (!response || response.status === 403) {
    throw { message: "The server has stopped", hint: "run `cortex browse` again, and open the address that it prints" };
  }
  const answer = await response.json().catch(() => ({
    error: { message: "The server failed", hint: "the terminal that runs `cortex browse` says why" },
  }));
  if (answer.error) throw answer.error;
  return answer;
}

export function ask(name, values = {}) {
  const key = `${name}?${query(values)}`;
  if (!kept.has(key)) {
    const answer = askAfresh(name, values);
    answer.catch(() => kept.delete(key));
    kept.set(key, answer);
    if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  }
  return kept.get(key);
}

export const forget = () => kept.clear();
