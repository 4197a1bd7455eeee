// Reading from the server: a resource is `{data, error, reload}`, with neither while it loads.

import { useEffect, useLayoutEffect, useMemo, useState } from "./ui.js";

const POLL_MS = 2000;

const onScreen = new Set();

export const reloadAll = () => Promise.all([...onScreen].map((reload) => reload()));

/** The result of `read(...args)`. What was read for other arguments is never given. */
export function useLoad(read, ...args) {
  const [, redraw] = useState();
  const resource = useMemo(() => {
    let [lastAsked, lastShown] = [0, 0];
    async function reload() {
      const attempt = ++lastAsked;
      const outcome = await read(...args).then(
        (data) => ({ data, error: null }),
        (error) => ({ error }),
      );
      if (attempt < lastShown) return;
      lastShown = attempt;
      Object.assign(resource, outcome);
      redraw({});
    }
    return { reload };
  }, [JSON.stringify(args)]);

  useLayoutEffect(() => {
    resource.reload();
    onScreen.add(resource.reload);
    return () => onScreen.delete(resource.reload);
  }, [resource]);
  return { ...resource };
}

/** Reads it again a moment after each answer, so that a slow server is not piled upon. */
export function usePolling(resource) {
  useEffect(() => {
    if (!resource.data && !resource.error) return;
    const timer = setTimeout(resource.reload, POLL_MS);
    return () => clearTimeout(timer);
  }, [resource.data, resource.error]);
  return resource;
}
