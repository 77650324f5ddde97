// Asks the server, and keeps its latest answers until the base changes.

const MOST_KEPT = 200;
const kept = new Map();

export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

// The token moves from the address into storage, which unlike a cookie is not shared with other ports.
const given = location.pathname.split("/")[1];
try {
  if (given) {
    localStorage.setItem("token", given);
    history.replaceState(null, "", `/${location.search}${location.hash}`);
  }
} catch {
  // Where storage is switched off, the token has to stay in the address.
}

const token = () => location.pathname.split("/")[1] || localStorage.getItem("token");

export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
}

/** Rejects with an object that has a `message` and a `hint`. */
async function request(path, values, options) {
  const unknown = {
    message: "This browser does not have the base’s token",
    hint: "open the address that `cortex browse` printed, once, and then this one again",
  };
  if (!token()) throw unknown;
  const response = await fetch(`/${token()}/${path}?${query(values)}`, options).catch(() => null);
  if (!response) throw { message: "The server has stopped", hint: "run `cortex browse` again, and this page goes on" };
  if (response.status === 403) throw unknown;
  const answer = await response.json().catch(() => ({
    error: { message: "The server failed", hint: "the terminal that runs `cortex browse` says why" },
  }));
  if (answer.error) throw answer.error;
  return answer;
}

export const askAfresh = (name, values = {}) => request(`api/${name}`, { ...values, zone });

export const preview = (name, values) => request(`act/${name}`, values);

export const perform = (name, values) => request(`act/${name}`, values, { method: "POST", headers: { "X-Cortex": "1" } });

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
