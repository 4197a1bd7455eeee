import { html } from "../lib/ui.js";
import { Badge } from "./basics.js";

/** What the model proposed, and why code refused it. */
export const Rejection = ({ rejection: { kept, text, quote, detail }, children }) => html`
  <article class="card rejected">
    <div class="badges">
      <${Badge} tone="constraint">${kept ? "partly rejected" : "rejected"}<//>
    </div>
    <p dir="auto">${text}</p>
    <p class="hint">Why: ${detail}.</p>
    ${quote && html`<p class="hint">The model quoted <q dir="auto">${quote}</q></p>`}
    ${children}
  </article>
`;
