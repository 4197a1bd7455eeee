import { html, useEffect } from "../lib/ui.js";
import { restoreScroll } from "../lib/address.js";

/** Its child is a function, which draws the resource's data once there is any. */
export function Loaded({ resource: { data, error, reload }, children: draw }) {
  useEffect(restoreScroll, [data]);
  if (error) {
    return html`
      <p class="notice bad" role="alert">
        ${error.message}
        <button onClick=${reload}>Try again</button>
      </p>
    `;
  }
  return data ? draw(data) : html`<p class="loading" role="status">Loading…</p>`;
}
