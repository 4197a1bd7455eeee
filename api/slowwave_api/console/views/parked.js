// Parked work, and what came of replaying it.

import { html } from "../lib/ui.js";
import { useAction } from "../lib/action.js";
import { inTenant } from "../lib/address.js";
import { get, post, send } from "../lib/api.js";
import { count, counted, minute } from "../lib/format.js";
import { useLoad, usePolling } from "../lib/load.js";
import { modelTrouble } from "../lib/troubles.js";
import { AskFirst, Button } from "../parts/actions.js";
import { Failure, Time } from "../parts/basics.js";
import { Loaded } from "../parts/loaded.js";
import { PagedTable } from "../parts/pager.js";

const fateOf = ({ stage }) =>
  stage === "distil" ? "will stay stored, but not be distilled" : "will never be stored";

const Discard = ({ work }) => html`
  <${AskFirst}
    label="Discard"
    title="Discard this work?"
    submit="Discard for good"
    change=${() => send("DELETE", `parked/${work.id}`)}
  >
    <p>${counted(work.turns, "turn")} ${fateOf(work)}.</p>
  <//>
`;

const COLUMNS = {
  Reason: (work) => html`
    ${work.reason}${work.retry_at && html`<p class="hint">Next try: ${minute(work.retry_at)}</p>`}
  `,
  User: ({ user_id: user }) => user && html`<a href=${inTenant({ user })}>${user}</a>`,
  Stage: (work) => work.stage,
  Turns: (work) => count(work.turns),
  When: (work) => html`<${Time} at=${work.at} />`,
  Action: (work) => html`<${Discard} work=${work} />`,
};

/** Replayed work leaves the list at once, and may fail for a while before it is back. */
function outcome({ parked, backlog, llm }) {
  const trouble = modelTrouble(llm);
  if (parked) {
    return { tone: "bad", text: `${counted(parked, "turn is", "turns are")} parked again.` };
  }
  if (!backlog) return { tone: "good", text: "Nothing is waiting or parked now." };
  if (trouble) return { tone: "bad", text: `Not through yet. ${trouble.reason}` };
  return {
    tone: "plain",
    text: `None is parked again so far, and the backlog holds ${counted(backlog, "turn")}.`,
  };
}

function Replayed({ turns, status }) {
  const { tone, text } = outcome(status);
  return html`
    <p class="notice ${tone}" role="status">Replayed ${counted(turns, "turn")}. ${text}</p>
  `;
}

export function Parked({ status, page }) {
  const parked = usePolling(useLoad(get, "parked"));
  const replay = useAction(() => post("replay", {}));
  const isStuck = status.backlog > 0 && modelTrouble(status.llm);
  const empty = isStuck
    ? "The failing work is still being retried. If it keeps failing, it is parked here."
    : "Nothing is parked.";
  return html`
    <section class="stack">
      <div class="toolbar">
        <h2>Parked work</h2>
        <${Button}
          busy=${replay.busy}
          disabled=${!status.parked && !status.llm.paused}
          onClick=${replay.run}
        >
          Replay
        <//>
      </div>
      <${Failure} error=${replay.error} />
      ${replay.result && html`<${Replayed} turns=${replay.result.turns} status=${status} />`}
      <${Loaded} resource=${parked}>
        ${(data) => html`
          <${PagedTable} columns=${COLUMNS} rows=${data.parked} page=${page} empty=${empty} />
        `}
      <//>
    </section>
  `;
}
