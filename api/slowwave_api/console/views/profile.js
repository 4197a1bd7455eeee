// The profile as it stands or stood, beside every entry that it has had.

import { html } from "../lib/ui.js";
import { EVERY_SPACE, get, post } from "../lib/api.js";
import { counted, day, dotted, matches, relation } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { AskFirst, Question } from "../parts/actions.js";
import { AsOf, endOf } from "../parts/as-of.js";
import { Badge, InSpace, Section, Time } from "../parts/basics.js";
import { memoryLink } from "../parts/card.js";
import { Filter } from "../parts/filters.js";
import { Loaded } from "../parts/loaded.js";
import { PagedTable } from "../parts/pager.js";
import { History, PROFILE_KINDS, Rejections } from "./profile-history.js";

const triple = ({ subject, attribute, negated, value }) =>
  dotted(subject ?? "user", relation(attribute, negated), value);

const COLUMNS = {
  Entry: (entry) => html`
    <div class="badges">
      <a class="cover" dir="auto" href=${memoryLink(entry.id)}>${entry.text}</a>
      ${entry.pinned && html`<${Badge} tone="pinned">pinned<//>`}
      <${InSpace} space=${entry.space} />
    </div>
    ${entry.attribute && html`<p class="hint">${triple(entry)}</p>`}
  `,
  Kind: (entry) => html`<${Badge} tone=${entry.kind}>${entry.kind}<//>`,
  Since: (entry) => html`<${Time} at=${entry.valid_from} undated=${entry.undated} format=${day} />`,
};

function Entries({ entries, place: { filter, page, as_of: asOf } }) {
  const found = entries.filter((entry) =>
    matches(filter, entry.text, entry.subject, entry.attribute),
  );
  const empty = entries.length ? "No entry holds that." : "The profile is empty.";
  return html`
    <${Section}
      title=${asOf ? `On ${asOf}` : "Now"}
      hint=${counted(found.length, "entry", "entries")}
    >
      <${PagedTable} columns=${COLUMNS} rows=${found} page=${page} empty=${empty} />
    <//>
  `;
}

function NewEntry({ scope: { user_id, space }, onClose }) {
  const add = (form) =>
    post("memories", { user_id, space, ...Object.fromEntries(new FormData(form)) });
  return html`
    <${Question} title="Add an entry" submit="Add" change=${add} onClose=${onClose}>
      <p class="hint">It holds from now on. What it supersedes is kept as history.</p>
      <label>
        Text
        <input name="text" dir="auto" placeholder="Lives in Bristol." autocomplete="off" required />
      </label>
      <label>
        Kind
        <select name="kind">
          ${PROFILE_KINDS.map((kind) => html`<option>${kind}</option>`)}
        </select>
      </label>
    <//>
  `;
}

export function Profile({ place, scope }) {
  const profile = useLoad(get, "profile", { ...scope, as_of: endOf(place.as_of) });
  return html`
    <div class="toolbar">
      <${Filter} name="filter" label="Find an entry" />
      <${AsOf} date=${place.as_of} />
      ${
        scope.space !== EVERY_SPACE &&
        html`<${AskFirst} label="Add an entry" tone="plain" dialog=${NewEntry} scope=${scope} />`
      }
    </div>
    <div class="with-aside">
      <div class="stack">
        <${Loaded} resource=${profile}>
          ${(data) => html`<${Entries} entries=${data.memories} place=${place} />`}
        <//>
        <${Rejections} user=${place.user} />
      </div>
      <${History} scope=${scope} page=${place.history} />
    </div>
  `;
}
