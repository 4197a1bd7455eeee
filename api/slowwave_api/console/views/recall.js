// Trying a query: the exact context that a backend would get, and why each result scored as it did.

import { html } from "../lib/ui.js";
import { post } from "../lib/api.js";
import { counted, dotted, inWords } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { CopyButton } from "../parts/actions.js";
import { Badge, Bar, Empty, Section } from "../parts/basics.js";
import { Card } from "../parts/card.js";
import { Choice, Input, QueryForm } from "../parts/filters.js";
import { Loaded } from "../parts/loaded.js";

const MODES = [
  ["", "Mode by query"],
  ...["execution", "planning", "brainstorming"].map((mode) => [mode, mode]),
];
const OPTIONS = {
  asked_in: { label: "Asked in session" },
  speaker: { label: "Speaker" },
  include: { label: "Include users", placeholder: "team, other-team" },
  max_tokens: { label: "Most tokens", type: "number", min: 1 },
};

async function recall(request) {
  if (!request.query) return {};
  const start = performance.now();
  const reply = await post("recall", { ...request, reinforce: false });
  return { reply, ms: Math.round(performance.now() - start) };
}

const ContextPart = ({ name, meaning, text, tokens }) => html`
  <figure class="panel context ${name}">
    <figcaption>
      <${Badge} tone=${name}>${name}<//>
      <span class="hint">${dotted(counted(tokens, "token"), meaning)}</span>
    </figcaption>
    ${text && html`<pre>${text}</pre>`}
  </figure>
`;

const Context = ({ reply }) => html`
  <${ContextPart}
    name="standing"
    meaning="the same for every query"
    text=${reply.standing}
    tokens=${reply.standing_tokens}
  />
  <${ContextPart}
    name="recalled"
    meaning="for this query"
    text=${reply.recalled}
    tokens=${reply.tokens - reply.standing_tokens}
  />
`;

const Scored = ({ memory, user }) => html`
  <${Card} memory=${memory}>
    ${memory.user_id !== user && html`<p class="hint">Shared by ${memory.user_id}</p>`}
    <div class="terms">
      <b class="score" title="Score">${memory.score.toFixed(2)}</b>
      ${Object.entries(memory.why).map(
        ([term, value]) => html`<${Bar} label=${inWords(term)} value=${value} tone=${term} />`,
      )}
    </div>
  <//>
`;

function Answer({ reply, ms, user }) {
  if (!reply) {
    return html`
      <${Empty}>Ask as this user would, to see what a backend gets. It does not count as a use.<//>
    `;
  }
  const { memories, constraints_omitted: omitted } = reply;
  const whyNone = reply.partial
    ? "There was no time to search."
    : "Nothing stored bears on this query.";
  return html`
    ${reply.partial && html`<p class="notice bad">The deadline cut this recall short.</p>`}
    ${
      omitted > 0 &&
      html`<p class="notice bad">There was no room for ${counted(omitted, "constraint")}.</p>`
    }
    <div class="halves">
      <${Section}
        title="Context"
        hint=${dotted("What the model is given", counted(reply.tokens, "token"))}
      >
        <${Context} reply=${reply} />
        ${reply.context && html`<div class="toolbar"><${CopyButton} text=${reply.context} /></div>`}
      <//>
      <${Section} title="Memories" hint=${dotted("Why each was chosen", reply.mode, `${ms} ms`)}>
        ${
          memories.length
            ? html`
                <div class="cards">
                  ${memories.map((memory) => html`<${Scored} memory=${memory} user=${user} />`)}
                </div>
              `
            : html`<${Empty}>${whyNone}<//>`
        }
      <//>
    </div>
  `;
}

export function Recall({ place, scope }) {
  const { query, mode, speaker, max_tokens, asked_in: session_id } = place;
  const include = place.include
    ?.split(",")
    .map((user) => user.trim())
    .filter(Boolean);
  const answer = useLoad(recall, {
    ...scope,
    query,
    mode,
    speaker,
    max_tokens,
    session_id,
    include,
  });
  return html`
    <${QueryForm} onRepeat=${answer.reload}>
      <${Input}
        name="query"
        type="search"
        aria-label="Query"
        placeholder="Ask as this user would"
        required
      />
      <${Choice} name="mode" label="Mode" options=${MODES} />
      <button class="primary">Recall</button>
      <details open=${Object.keys(OPTIONS).some((name) => place[name]) || undefined}>
        <summary>More options</summary>
        <div class="fields">
          ${Object.entries(OPTIONS).map(
            ([name, { label, ...attributes }]) => html`
              <label>
                ${label}
                <${Input} name=${name} ...${attributes} />
              </label>
            `,
          )}
        </div>
      </details>
    <//>
    <${Loaded} resource=${answer}>
      ${(data) => html`<${Answer} user=${place.user} ...${data} />`}
    <//>
  `;
}
