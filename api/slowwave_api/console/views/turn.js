// One turn of a conversation, and what stands beside it.

import { html, useLayoutEffect, useRef } from "../lib/ui.js";
import { here, redirect } from "../lib/address.js";
import { clip } from "../lib/format.js";
import { Badge, Time } from "../parts/basics.js";
import { Card, memoryLink } from "../parts/card.js";
import { Rejection } from "../parts/rejection.js";
import { Erase } from "../parts/removal.js";

const TURN_CHARS = 2000; // "Details" has the rest

function withQuoteMarked(text, quote) {
  const start = quote ? text.indexOf(quote) : -1;
  if (start < 0) return clip(text, TURN_CHARS);
  const [before, after] = [text.slice(0, start), text.slice(start + quote.length)];
  const lead = before.length > TURN_CHARS ? `…${before.slice(-TURN_CHARS)}` : before;
  return [lead, html`<mark>${quote}</mark>`, clip(after, TURN_CHARS)];
}

export function Turn({ turn, isCurrent, quotedId, distilled, rejections }) {
  const row = useRef();
  useLayoutEffect(() => {
    if (!isCurrent) return;
    row.current.focus({ preventScroll: true });
    (row.current.querySelector("mark") ?? row.current).scrollIntoView({ block: "center" });
  }, [isCurrent]);

  const [source] = turn.sources;
  const erasure = { user_id: turn.user_id, session_id: source.session_id, turn_id: source.id };
  const quote = distilled.find(({ memory }) => memory.id === quotedId)?.quote;
  return html`
    <li ref=${row} tabindex="-1" aria-current=${isCurrent}>
      <div class="said ${turn.role === "user" ? "by-person" : ""}">
        <div class="badges">
          <b>${turn.name ?? turn.role}</b>
          <${Time} at=${turn.at} undated=${turn.undated} />
          ${!turn.distiller && html`<${Badge}>not yet distilled<//>`}
          <span class="turn-actions">
            <a class="button quiet" href=${memoryLink(turn.id)}>Details</a>
            <${Erase}
              label="Erase turn"
              tone="quiet"
              title="Erase this turn?"
              request=${erasure}
              onDone=${() => isCurrent && redirect(here({ turn: null, quoted: null }))}
            />
          </span>
        </div>
        <p dir="auto">${withQuoteMarked(turn.text, quote)}</p>
      </div>
      <div class="cards beside">
        ${distilled.map(({ memory }) => html`<${Card} key=${memory.id} memory=${memory} />`)}
        ${rejections.map((rejection) => html`<${Rejection} rejection=${rejection} />`)}
      </div>
    </li>
  `;
}
