// Whether the service is doing its work, and if not, why.

import { html } from "../lib/ui.js";
import { count, counted, dotted, duration, inWords } from "../lib/format.js";
import { isBehind, modelTrouble, troubles } from "../lib/troubles.js";
import { Empty, Section, Table } from "../parts/basics.js";
import { Parked } from "./parked.js";

const REJECTION_COLUMNS = {
  Reason: ([reason]) => inWords(reason),
  Times: ([, times]) => count(times),
};

const Tile = ({ name, figure, isBad, notes }) => html`
  <div class="panel padded tile ${isBad ? "bad" : ""}">
    <h2>${name}</h2>
    <b>${figure}</b>
    ${notes.filter(Boolean).map((note) => html`<p class="hint">${note}</p>`)}
  </div>
`;

function Model({ status: { llm, distiller } }) {
  const trouble = modelTrouble(llm);
  const calm = llm.unanswered_s ? "Waiting" : llm.calls ? "Answering" : "No calls";
  const notes = [
    `Distiller: ${distiller}`,
    llm.calls && dotted(counted(llm.calls, "call"), `${count(llm.failures)} failed`),
    llm.calls && counted(llm.prompt_tokens + llm.completion_tokens, "token"),
  ];
  return html`
    <${Tile} name="Model" figure=${trouble?.state ?? calm} isBad=${trouble} notes=${notes} />
  `;
}

function Backlog({ status }) {
  const notes = [
    status.backlog && `The oldest has waited ${duration(status.backlog_age_s)}`,
    `${count(status.unindexed)} not yet recallable`,
    `${count(status.inbox)} in the inbox`,
  ];
  return html`
    <${Tile}
      name="Backlog"
      figure=${counted(status.backlog, "turn")}
      isBad=${isBehind(status)}
      notes=${notes}
    />
  `;
}

function Verdict({ status }) {
  const found = troubles(status);
  if (found.length) return found.map((trouble) => html`<p class="notice bad">${trouble}</p>`);
  if (status.llm.unanswered_s) {
    const waited = duration(status.llm.unanswered_s);
    return html`<p class="notice plain">The model, asked ${waited} ago, has yet to answer.</p>`;
  }
  return html`<p class="notice good">Nothing is failing, paused, parked or late.</p>`;
}

export function Health({ place, status, isStale }) {
  if (isStale) return html`<${Empty}>Nothing is known until the server answers again.<//>`;
  const rejections = Object.entries(status.llm.rejections);
  const swept = status.last_sweep
    ? `${duration(Math.max(0, Date.now() - new Date(status.last_sweep)) / 1000)} ago`
    : "Not yet";
  return html`
    <div class="cards"><${Verdict} status=${status} /></div>
    <div class="tiles">
      <${Model} status=${status} />
      <${Backlog} status=${status} />
      <${Tile}
        name="Parked"
        figure=${counted(status.parked, "turn")}
        isBad=${status.parked}
        notes=${["Set aside after failing"]}
      />
      <${Tile} name="Last sweep" figure=${swept} notes=${["Promotion and fading"]} />
    </div>
    <${Parked} status=${status} page=${place.page} />
    ${
      rejections.length > 0 &&
      html`
        <${Section}
          title="Rejections"
          hint="What code refused of the model's answers. Recent ones are in each user's profile."
        >
          <${Table} columns=${REJECTION_COLUMNS} rows=${rejections} idOf=${([reason]) => reason} />
        <//>
      `
    }
    <p class="hint">${dotted(`Slowwave ${status.version}`, `Embedder: ${status.embedder}`)}</p>
  `;
}
