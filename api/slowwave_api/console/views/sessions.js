// A user's sessions, the latest first.

import { html } from "../lib/ui.js";
import { inUser } from "../lib/address.js";
import { get } from "../lib/api.js";
import { count } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { InSpace, Table, Time } from "../parts/basics.js";
import { Loaded } from "../parts/loaded.js";
import { Pager, paging } from "../parts/pager.js";

const SESSIONS_PER_PAGE = 25;

const COLUMNS = {
  Session: ({ session_id: session, space }) => html`
    <div class="badges">
      <a class="cover" href=${inUser({ session })}><b>${session}</b></a>
      <${InSpace} space=${space} />
    </div>
  `,
  Opening: (session) => html`<span dir="auto">${session.opening}</span>`,
  Turns: (session) => count(session.turns),
  "Last turn": (session) => html`<${Time} at=${session.last_at} undated=${session.undated} />`,
};

export function Sessions({ place: { page }, scope }) {
  const sessions = useLoad(get, "sessions", { ...scope, ...paging(page, SESSIONS_PER_PAGE) });
  return html`
    <${Loaded} resource=${sessions}>
      ${(data) => html`
        <${Table}
          columns=${COLUMNS}
          rows=${data.sessions}
          idOf=${(row) => row.session_id}
          empty="No sessions are stored."
        />
        <${Pager} page=${page} next=${data.next_cursor} />
      `}
    <//>
  `;
}
