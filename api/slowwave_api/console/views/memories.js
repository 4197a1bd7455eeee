// All that is stored of a user, the newest first.

import { html } from "../lib/ui.js";
import { get } from "../lib/api.js";
import { useLoad } from "../lib/load.js";
import { Cards } from "../parts/card.js";
import { Choice } from "../parts/filters.js";
import { Loaded } from "../parts/loaded.js";
import { Pager, paging } from "../parts/pager.js";

const FILTERS = {
  tier: ["working", "episodic", "semantic"],
  kind: ["turn", "episode", "note", "fact", "preference", "constraint"],
  status: ["active", "dormant", "superseded"],
};

export function Memories({ place: { tier, kind, status, page }, scope }) {
  const memories = useLoad(get, "memories", { ...scope, tier, kind, status, ...paging(page) });
  const choices = Object.entries(FILTERS).map(([name, values]) => {
    const options = [["", `Any ${name}`], ...values.map((value) => [value, value])];
    return html`<${Choice} name=${name} label=${name} options=${options} />`;
  });
  return html`
    <div class="toolbar">${choices}</div>
    <${Loaded} resource=${memories}>
      ${(data) => html`
        <div class="wall">
          <${Cards} memories=${data.memories} empty="No such memories are stored." />
        </div>
        <${Pager} page=${page} next=${data.next_cursor} />
      `}
    <//>
  `;
}
