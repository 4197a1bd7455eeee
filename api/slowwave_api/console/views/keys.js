// Making, listing and revoking API keys.

import { html } from "../lib/ui.js";
import { useAction } from "../lib/action.js";
import { get, post, send } from "../lib/api.js";
import { day } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { ActionForm, AskFirst, CopyButton } from "../parts/actions.js";
import { Section, Time } from "../parts/basics.js";
import { Loaded } from "../parts/loaded.js";
import { PagedTable } from "../parts/pager.js";

const SCOPES = { publish: true, recall: true, admin: false }; // and whether each starts ticked

const Revoke = ({ id, name }) => html`
  <${AskFirst}
    label="Revoke"
    title="Revoke the key ${name || id}?"
    submit="Revoke for good"
    change=${() => send("DELETE", `keys/${id}`)}
  >
    <p>Whatever uses it is refused from now on.</p>
  <//>
`;

const COLUMNS = {
  Key: (key) => html`
    <b>${key.name || "Unnamed"}</b>
    <p class="hint">${key.id}</p>
  `,
  For: (key) => html`
    ${key.tenant}
    <p class="hint id">${key.user_id ? `only ${key.user_id}` : "every user"}</p>
  `,
  May: (key) => [...key.scopes, ...(key.may_forget ? ["forget"] : [])].join(", "),
  Made: (key) => html`<${Time} at=${key.created_at} format=${day} />`,
  Action: (key) => html`<${Revoke} id=${key.id} name=${key.name} />`,
};

async function makeKey(form) {
  const fields = new FormData(form);
  const request = {
    ...Object.fromEntries(fields),
    scopes: fields.getAll("scopes"),
    may_forget: fields.has("may_forget"),
  };
  const key = await post("keys", request);
  form.reset();
  return key;
}

const Secret = ({ secret }) => html`
  <div class="notice good" role="status">
    <p class="grows">
      Copy the new key now, as it is never shown again.
      <br />
      <code class="secret">${secret}</code>
    </p>
    <${CopyButton} text=${secret} />
  </div>
`;

const NewKey = ({ action, tenant }) => html`
  <${ActionForm} action=${action} submit="Make key">
    <label>
      Name
      <input name="name" placeholder="chat backend" autocomplete="off" />
    </label>
    <label>
      For the tenant
      <input name="tenant" placeholder=${tenant} autocomplete="off" />
    </label>
    <label>
      For one user only
      <input name="user_id" placeholder="every user" autocomplete="off" />
    </label>
    <fieldset class="toolbar">
      <legend>It may</legend>
      ${Object.entries(SCOPES).map(
        ([scope, ticked]) => html`
          <label class="choice">
            <input type="checkbox" name="scopes" value=${scope} defaultChecked=${ticked} />
            ${scope}
          </label>
        `,
      )}
      <label class="choice">
        <input type="checkbox" name="may_forget" />
        forget
      </label>
    </fieldset>
  <//>
`;

export function Keys({ place: { page }, status }) {
  const keys = useLoad(get, "keys");
  const make = useAction(makeKey);
  const draw = (data) => html`
    <${PagedTable}
      columns=${COLUMNS}
      rows=${data.keys.toReversed()}
      page=${page}
      empty="No keys have been made."
    />
  `;
  return html`
    ${make.result && html`<${Secret} secret=${make.result.secret} />`}
    <div class="with-aside">
      <div class="stack"><${Loaded} resource=${keys}>${draw}<//></div>
      <div class="panel padded">
        <${Section}
          title="New key"
          hint="This takes a permanent admin key: a sign-in link cannot make one."
        >
          <${NewKey} action=${make} tenant=${status.tenant} />
        <//>
      </div>
    </div>
  `;
}
