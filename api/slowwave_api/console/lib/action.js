import { useRef, useState } from "./ui.js";
import { reloadAll } from "./load.js";

/** A change on the server: sent once at a time, and busy until the screen shows its result. */
export function useAction(change) {
  const [state, setState] = useState({});
  const isRunning = useRef(false); // state would lag behind a double click

  async function run(...args) {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ busy: true });
    try {
      const result = await change(...args);
      await reloadAll();
      setState({ result });
    } catch (error) {
      setState({ error });
    }
    isRunning.current = false;
  }
  return { ...state, run };
}
