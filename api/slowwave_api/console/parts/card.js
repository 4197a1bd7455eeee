// A memory in a list, and the links that lead from it.

import { html } from "../lib/ui.js";
import { here, inTenant } from "../lib/address.js";
import { clip, day } from "../lib/format.js";
import { Badge, Empty, InSpace, Time } from "./basics.js";

const CARD_CHARS = 280;

export const memoryLink = (id) => here({ memory: id });

/** To one of its sources, in its conversation, with its quote marked. */
export const sourceLink = (memory, source) =>
  inTenant({
    user: memory.user_id,
    session: source.session_id,
    turn: source.id,
    quoted: source.quote && memory.id,
  });

export function Badges({ memory }) {
  const what = memory.kind === "note" && memory.type !== "general" ? memory.type : memory.kind;
  return html`
    <div class="badges">
      <${Badge} tone=${memory.kind}>${memory.name ?? memory.role ?? what}<//>
      ${memory.status !== "active" && html`<${Badge}>${memory.status}<//>`}
      ${memory.pinned && html`<${Badge} tone="pinned">pinned<//>`}
      <${InSpace} space=${memory.space} />
      <${Time} at=${memory.at} undated=${memory.undated} format=${day} />
    </div>
  `;
}

export function Card({ memory, opens = true, children }) {
  const text = clip(memory.text, CARD_CHARS).trim() || "(no text)";
  return html`
    <article class="card ${memory.status}">
      <${Badges} memory=${memory} />
      <p dir="auto">
        ${opens ? html`<a class="cover" href=${memoryLink(memory.id)}>${text}</a>` : text}
      </p>
      ${children}
    </article>
  `;
}

export function Cards({ memories, opens, empty }) {
  if (!memories.length) return html`<${Empty}>${empty}<//>`;
  return html`
    <div class="cards">
      ${memories.map(
        (memory) => html`<${Card} key=${memory.id} memory=${memory} opens=${opens} />`,
      )}
    </div>
  `;
}
