// What the tenant tells the model about its domain.

import { html } from "../lib/ui.js";
import { useAction } from "../lib/action.js";
import { get, send } from "../lib/api.js";
import { useDraft } from "../lib/draft.js";
import { useLoad } from "../lib/load.js";
import { ActionForm } from "../parts/actions.js";
import { Section } from "../parts/basics.js";
import { Loaded } from "../parts/loaded.js";

const NEW_FIELD = { name: "", description: "", single: false };

function Field({ field, onChange, onRemove }) {
  const change =
    (name, property = "value") =>
    (event) =>
      onChange({ ...field, [name]: event.target[property] });
  return html`
    <div class="own-field">
      <label>
        Name
        <input required value=${field.name} onInput=${change("name")} />
      </label>
      <label>
        Description
        <input value=${field.description} onInput=${change("description")} />
      </label>
      <label class="choice">
        <input type="checkbox" checked=${field.single} onChange=${change("single", "checked")} />
        One value at a time
      </label>
      <button type="button" class="quiet" onClick=${onRemove}>Remove</button>
    </div>
  `;
}

function Editor({ saved, reload }) {
  const [draft, setDraft] = useDraft("extraction");
  const { instructions, fields } = draft ?? saved;
  const edit = (changes) => setDraft({ instructions, fields, ...changes });
  const save = useAction(async () => {
    const stored = await send("PUT", "extraction", { instructions, fields });
    await reload(); // or the old setting would show for a moment
    setDraft(null);
    return stored;
  });
  return html`
    <${ActionForm} action=${save} submit="Save" onCancel=${draft && (() => setDraft(null))}>
      <${Section} title="Instructions" hint="What matters in your domain, and what to skip.">
        <textarea
          rows="5"
          aria-label="Instructions"
          placeholder="This is a support desk. Skip small talk."
          value=${instructions}
          onInput=${(event) => edit({ instructions: event.target.value })}
        />
      <//>
      <${Section} title="Fields" hint="Attributes to keep for each user, such as their plan.">
        ${fields.map(
          (field, n) => html`
            <${Field}
              field=${field}
              onChange=${(changed) => edit({ fields: fields.with(n, changed) })}
              onRemove=${() => edit({ fields: fields.toSpliced(n, 1) })}
            />
          `,
        )}
        <div class="toolbar">
          <button type="button" onClick=${() => edit({ fields: [...fields, NEW_FIELD] })}>
            Add a field
          </button>
        </div>
      <//>
      ${
        save.result &&
        !draft &&
        html`
          <p class="notice good" role="status">
            Saved. It applies to what is distilled from now on.
          </p>
        `
      }
    <//>
  `;
}

export function Extraction({ status }) {
  const setting = useLoad(get, "extraction");
  return html`
    ${
      status.distiller === "rules" &&
      html`
        <p class="notice plain">
          Only a model reads these, and this server has none. SLOWWAVE_LLM_MODEL names one.
        </p>
      `
    }
    <${Loaded} resource=${setting}>
      ${(saved) => html`
        <div class="panel padded"><${Editor} saved=${saved} reload=${setting.reload} /></div>
      `}
    <//>
  `;
}
