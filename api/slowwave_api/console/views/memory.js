// One memory, opened over whatever view led to it.

import { html } from "../lib/ui.js";
import { go, here, inTenant } from "../lib/address.js";
import { get } from "../lib/api.js";
import { day } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { Section, Time } from "../parts/basics.js";
import { Badges, Cards, sourceLink } from "../parts/card.js";
import { Dialog } from "../parts/dialog.js";
import { Loaded } from "../parts/loaded.js";
import { MemoryEditor } from "./memory-editor.js";
import { Promotion, Strength } from "./memory-lifecycle.js";

const SOURCES_SHOWN = 50;

const close = () => go(here({ memory: null }));

function Source({ memory, source }) {
  const isIt = ({ sources: [own] }) => own.session_id === source.session_id && own.id === source.id;
  const turn = memory.kind === "turn" ? memory : memory.source_turns.find(isIt);
  if (!turn) {
    return html`<li class="hint">In a turn of ${source.session_id} that is no longer stored</li>`;
  }
  return html`
    <li>
      ${turn !== memory && html`<blockquote dir="auto">${source.quote || turn.text}</blockquote>`}
      <div class="badges">
        <a href=${sourceLink(memory, source)}>Read in the session ${source.session_id}</a>
        <${Time} at=${turn.at} undated=${turn.undated} />
      </div>
    </li>
  `;
}

const Sources = ({ memory }) => html`
  <${Section}
    title="Where it was said"
    hint=${!memory.sources.length && "Nowhere: it was written, not distilled."}
  >
    <ul class="quotes">
      ${memory.sources
        .slice(-SOURCES_SHOWN)
        .map((source) => html`<${Source} memory=${memory} source=${source} />`)}
    </ul>
  <//>
`;

function Facts({ memory }) {
  const { tier, importance, uses, references, distiller, metadata, valid_until: until } = memory;
  const facts = {
    tier,
    importance: importance.toFixed(2),
    uses,
    references,
    distiller: distiller ?? "none",
    ...(until && { until: day(until) }),
  };
  return html`
    <dl class="facts">
      ${Object.entries(facts).map(
        ([name, value]) => html`
          <div>
            <dt>${name}</dt>
            <dd>${value}</dd>
          </div>
        `,
      )}
    </dl>
    ${
      metadata &&
      html`<${Section} title="Metadata"><pre>${JSON.stringify(metadata, null, 2)}</pre><//>`
    }
  `;
}

const Revisions = ({ revisions }) => html`
  <ul class="quotes">
    ${revisions.map(
      (old) => html`
        <li>
          <blockquote dir="auto">${old.text}</blockquote>
          <time>Until ${day(old.until)}</time>
        </li>
      `,
    )}
  </ul>
`;

const Detail = ({ memory }) => html`
  <${Badges} memory=${memory} />
  <${MemoryEditor} key=${memory.id} memory=${memory} />
  <${Facts} memory=${memory} />
  <${Sources} memory=${memory} />
  ${
    memory.history.length > 0 &&
    html`<${Section} title="History"><${Cards} memories=${memory.history} /><//>`
  }
  ${
    memory.revisions.length > 0 &&
    html`<${Section} title="Earlier wordings"><${Revisions} revisions=${memory.revisions} /><//>`
  }
  <${Strength} memory=${memory} />
  ${memory.promotion && html`<${Promotion} memory=${memory} />`}
`;

export function MemoryDrawer({ id, tenant }) {
  const memory = useLoad(get, `memories/${encodeURIComponent(id)}`);
  const user = memory.data?.user_id;
  const owner = html`<a href=${inTenant({ user })}>${user}</a>`;
  return html`
    <${Dialog} kind="drawer" label="Memory" onClose=${close}>
      <div class="toolbar">
        <p class="hint grows">
          ${user && html`A memory of ${owner}, in the tenant ${tenant}`}
        </p>
        <button class="quiet" onClick=${close}>Close</button>
      </div>
      <${Loaded} resource=${memory}>
        ${(data) => html`<${Detail} memory=${data} />`}
      <//>
    <//>
  `;
}
