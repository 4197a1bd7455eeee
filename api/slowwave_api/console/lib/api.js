// The API, with the key that this tab signed in with.

import { toQuery, withoutBlanks } from "./query.js";
import { store } from "./store.js";

const KEY = "slowwave-key";
const FITS_IN_A_HEADER = /^[\x20-\x7e]+$/;
const LARGEST_PAGE = 1000;
const STATUS_TIMEOUT_MS = 20_000;

export const EVERY_SPACE = "*";

export const signedIn = store({ key: sessionStorage.getItem(KEY) });

export function signIn(key) {
  if (!FITS_IN_A_HEADER.test(key)) {
    return signOut(
      "That is not a key: it holds a character that no key has, such as a curly quote.",
    );
  }
  sessionStorage.clear();
  sessionStorage.setItem(KEY, key);
  signedIn.set({ key });
}

/** Drafts go too: they hold users' words. */
export function signOut(refusal) {
  sessionStorage.clear();
  signedIn.set({ refusal });
  document.title = "Slowwave";
}

async function request(path, { refusals = {}, ...options } = {}) {
  const { key } = signedIn.value;
  const reply = await fetch(`../v1/${path}`, {
    ...options,
    headers: { Authorization: `Bearer ${key}` },
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (reply.ok) return reply;
  const refusal = { 401: "That key is wrong, revoked or expired.", ...refusals }[reply.status];
  if (refusal && key === signedIn.value.key) signOut(refusal);
  const failure = await reply.json().catch(() => null); // a proxy's error is not JSON
  throw new Error(failure?.error?.message ?? `The server answered ${reply.status}.`);
}

const json = async (path, options) => (await request(path, options)).json();

export function readStatus() {
  const refusals = { 403: "That key lacks the admin scope, which the console needs." };
  return json("status", { refusals, signal: AbortSignal.timeout(STATUS_TIMEOUT_MS) });
}

export const get = (path, query = {}) => json(`${path}?${toQuery(query)}`);

export const send = (method, path, body) =>
  json(path, { method, body: body && JSON.stringify(withoutBlanks(body)) });

export const post = (path, body) => send("POST", path, body);

export async function allMemories(query, cursor) {
  const page = await get("memories", { ...query, cursor, limit: LARGEST_PAGE });
  return page.next_cursor
    ? [...page.memories, ...(await allMemories(query, page.next_cursor))]
    : page.memories;
}

export async function download(path, query, filename) {
  const url = URL.createObjectURL(await (await request(`${path}?${toQuery(query)}`)).blob());
  Object.assign(document.createElement("a"), { href: url, download: filename }).click();
  URL.revokeObjectURL(url);
}
