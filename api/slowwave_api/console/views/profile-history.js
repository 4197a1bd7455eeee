// Every entry that the profile has had, and what was lately kept out of it.

import { html } from "../lib/ui.js";
import { here } from "../lib/address.js";
import { get } from "../lib/api.js";
import { day } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { Empty, Failure, InSpace, Section } from "../parts/basics.js";
import { memoryLink } from "../parts/card.js";
import { Loaded } from "../parts/loaded.js";
import { Pager, paging } from "../parts/pager.js";
import { Rejection } from "../parts/rejection.js";

export const PROFILE_KINDS = ["fact", "preference", "constraint"];
const ENTRIES_PER_PAGE = 25;

const Entry = ({ entry }) => html`
  <li class="${entry.kind} ${entry.status}">
    <div class="badges">
      <a class="hint" href=${here({ as_of: day(entry.at), page: null })}>${day(entry.at)}</a>
      ${entry.valid_until && html`<time>until ${day(entry.valid_until)}</time>`}
      <${InSpace} space=${entry.space} />
    </div>
    <p dir="auto"><a class="plain" href=${memoryLink(entry.id)}>${entry.text}</a></p>
  </li>
`;

function Timeline({ entries }) {
  if (!entries.length) return html`<${Empty}>It has never had an entry.<//>`;
  return html`
    <ol class="timeline">
      ${entries.map((entry) => html`<${Entry} entry=${entry} />`)}
    </ol>
  `;
}

export function History({ scope, page }) {
  const query = { ...scope, kind: PROFILE_KINDS, ...paging(page, ENTRIES_PER_PAGE) };
  const history = useLoad(get, "memories", query);
  return html`
    <${Section} title="Over time" hint="Choose a date to see the profile as it stood.">
      <${Loaded} resource=${history}>
        ${({ memories, next_cursor: next }) => html`
          <${Timeline} entries=${memories} />
          <${Pager} name="history" label="Pages of history" page=${page} next=${next} />
        `}
      <//>
    <//>
  `;
}

export function Rejections({ user }) {
  const { data, error } = useLoad(get, "rejections", { user_id: user });
  if (!data?.rejections.length) return html`<${Failure} error=${error} />`;
  const card = (rejection) => {
    const [firstTurn] = rejection.turn_ids;
    return html`
      <${Rejection} rejection=${rejection}>
        ${firstTurn && html`<a class="hint" href=${memoryLink(firstTurn)}>What it was reading</a>`}
      <//>
    `;
  };
  return html`
    <${Section} title="Rejected lately" hint="Proposed by the model, in any space, and refused.">
      <div class="cards">${data.rejections.map(card)}</div>
    <//>
  `;
}
