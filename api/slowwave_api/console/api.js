// The API, with the key that this tab signed in with.

const KEY = "slowwave-key";

export const isSignedIn = () => sessionStorage.getItem(KEY) !== null;
export const signIn = (key) => sessionStorage.setItem(KEY, key);

export function signOut() {
  sessionStorage.removeItem(KEY);
  dispatchEvent(new Event("signedout"));
}

export async function send(method, path, body) {
  const reply = await fetch(`../v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` },
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(new Error("The server cannot be reached.")));
  const answer = await reply.json();
  if (reply.status === 401) {
    signOut();
    throw new Error("That key is wrong, revoked or expired.");
  }
  if (!reply.ok) throw new Error(answer.error.message);
  return answer;
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return send("GET", `${path}?${new URLSearchParams(given)}`);
}
