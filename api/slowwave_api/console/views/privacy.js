// What a user may ask for: a topic forgotten, a copy of their data, or all of it erased.

import { html } from "../lib/ui.js";
import { inTenant, redirect } from "../lib/address.js";
import { download, post } from "../lib/api.js";
import { useDraft } from "../lib/draft.js";
import { counted } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { ActionButton } from "../parts/actions.js";
import { Empty, Section } from "../parts/basics.js";
import { Card } from "../parts/card.js";
import { Input, QueryForm } from "../parts/filters.js";
import { Loaded } from "../parts/loaded.js";
import { Pager, pageOf } from "../parts/pager.js";
import { Erase, Forget, amounts } from "../parts/removal.js";

function Topic({ scope, topic, page }) {
  const found = useLoad(post, "forget", { ...scope, query: topic });
  const [draft, setSpared] = useDraft(`spared ${scope.user_id} ${topic}`);
  const spared = draft ?? [];
  const toggle = (id) =>
    setSpared(spared.includes(id) ? spared.filter((each) => each !== id) : [...spared, id]);
  const choice = (memory) => html`
    <div class="choice" key=${memory.id}>
      <input
        type="checkbox"
        aria-label="Forget: ${memory.text}"
        checked=${!spared.includes(memory.id)}
        onChange=${() => toggle(memory.id)}
      />
      <${Card} memory=${memory} />
    </div>
  `;

  function draw({ memories }) {
    if (!memories.length) return html`<${Empty}>Nothing is stored on that topic.<//>`;
    const ids = memories.map((memory) => memory.id).filter((id) => !spared.includes(id));
    const chosen = counted(ids.length, "memory", "memories");
    const { rows, next } = pageOf(memories, page);
    return html`
      <div class="toolbar">
        <p class="hint grows">${memories.length} found. Untick any that should stay.</p>
        ${
          ids.length > 0 &&
          html`
            <${Forget}
              label="Forget ${chosen}"
              title="Forget ${chosen}?"
              request=${{ ...scope, ids }}
            />
          `
        }
      </div>
      <div class="cards">${rows.map(choice)}</div>
      <${Pager} page=${page} next=${next} />
    `;
  }
  return html`<${Loaded} resource=${found}>${draw}<//>`;
}

function Everything({ scope, stored }) {
  const { user_id: user, space } = scope;
  const [what, whose] = space
    ? ["space", `the space ${space} of ${user}`]
    : ["user", `the user ${user}`];
  return html`
    <div class="panel padded">
      <${Section} title="Export" hint="A file of JSON Lines, holding ${amounts(stored)}.">
        <div class="toolbar">
          <${ActionButton} change=${() => download("export", scope, `${user}.jsonl`)}>
            Export ${what}
          <//>
        </div>
      <//>
    </div>
    <div class="panel padded">
      <${Section} title="Erase" hint="All of that, with any work that is queued or parked.">
        <div class="toolbar">
          <${Erase}
            label="Erase ${what}"
            title="Erase ${whose}?"
            request=${scope}
            onDone=${() => redirect(inTenant(space && { user }))}
          />
        </div>
      <//>
    </div>
  `;
}

export function Privacy({ place: { topic, page }, scope }) {
  const stored = useLoad(post, "preview", scope);
  return html`
    <div class="with-aside">
      <${Section} title="Forget a topic" hint="Nothing goes until you have seen it and agreed.">
        <${QueryForm}>
          <${Input}
            name="topic"
            type="search"
            aria-label="Topic"
            placeholder="Such as: my divorce"
            required
          />
          <button class="primary">Find</button>
        <//>
        ${topic && html`<${Topic} key=${topic} scope=${scope} topic=${topic} page=${page} />`}
      <//>
      <div class="stack">
        <${Loaded} resource=${stored}>
          ${(data) => html`<${Everything} scope=${scope} stored=${data} />`}
        <//>
      </div>
    </div>
  `;
}
