import { html, useLayoutEffect, useRef } from "../lib/ui.js";

/** Open for as long as it is drawn. Escape, or a click that also began outside, calls `onClose`. */
export function Dialog({ kind, label, onClose, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close(); // which gives the focus back
  }, []);
  function cancel(event) {
    event.preventDefault();
    onClose();
  }
  return html`
    <dialog ref=${dialog} class=${kind} aria-label=${label} closedby="any" onCancel=${cancel}>
      <div class="stack">${children}</div>
    </dialog>
  `;
}
