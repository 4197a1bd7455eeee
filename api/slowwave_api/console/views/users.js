// Finding a user.

import { html } from "../lib/ui.js";
import { inTenant } from "../lib/address.js";
import { get } from "../lib/api.js";
import { count } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { Table, Time } from "../parts/basics.js";
import { Filter } from "../parts/filters.js";
import { Loaded } from "../parts/loaded.js";
import { Pager, paging } from "../parts/pager.js";

const COLUMNS = {
  User: (user) => html`
    <a class="cover" href=${inTenant({ user: user.user_id })}><b>${user.user_id}</b></a>
  `,
  Memories: (user) => count(user.records),
  "Last heard": (user) => user.last_at && html`<${Time} at=${user.last_at} />`,
};

export function Users({ place: { search, page } }) {
  const users = useLoad(get, "users", { search: search?.trim(), ...paging(page) });
  const empty = search
    ? "No user's id holds that."
    : "No users yet. Each appears with their first turn.";
  return html`
    <div class="toolbar">
      <${Filter} name="search" label="Find a user by any part of their id" />
    </div>
    <${Loaded} resource=${users}>
      ${(data) => html`
        <${Table}
          columns=${COLUMNS}
          rows=${data.users}
          idOf=${(user) => user.user_id}
          empty=${empty}
        />
        <${Pager} page=${page} next=${data.next_cursor} />
      `}
    <//>
  `;
}
