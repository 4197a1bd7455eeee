// A value that lives outside the components, and redraws those that use it.

import { useLayoutEffect, useState } from "./ui.js";

export function store(value) {
  const listeners = new Set();
  return {
    value,
    set(next) {
      this.value = next;
      for (const listener of listeners) listener(this.value);
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

export function useStore(source) {
  const [, redraw] = useState(source.value);
  useLayoutEffect(() => source.subscribe(redraw), [source]);
  return source.value;
}
