import { useState } from "./ui.js";

/** Like `useState`, but it outlasts a reload and Back. It is null when there is no draft. */
export function useDraft(name) {
  const key = `slowwave-draft ${name}`;
  const [draft, setDraft] = useState(() => JSON.parse(sessionStorage.getItem(key)));
  function keep(next) {
    sessionStorage.setItem(key, JSON.stringify(next));
    setDraft(next);
  }
  return [draft, keep];
}
