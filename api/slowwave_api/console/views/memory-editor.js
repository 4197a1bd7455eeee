// A memory's text, and the ways to change it.

import { html, useLayoutEffect, useRef } from "../lib/ui.js";
import { useAction } from "../lib/action.js";
import { address, here, redirect } from "../lib/address.js";
import { send } from "../lib/api.js";
import { useDraft } from "../lib/draft.js";
import { ActionButton, ActionForm } from "../parts/actions.js";
import { Forget } from "../parts/removal.js";

const REVIVALS = { dormant: "Wake", superseded: "Restore" };

const isStatement = ({ kind }) => kind !== "turn" && kind !== "episode";

function sideEffectOfCorrecting(memory) {
  if (memory.kind === "turn") return "What was distilled from this turn is made afresh.";
  if (!isStatement(memory) || !memory.sources.length) return null;
  return `The old words are also taken out of the conversation. If they were true when said,
    choose “No longer true” instead.`;
}

async function change(memory, changes) {
  const changed = await send("PATCH", `memories/${memory.id}`, changes);
  // It may have been merged into a memory that says the same.
  if (address.value.memory === memory.id) redirect(here({ memory: changed.id }));
}

function Correction({ memory, draft, setDraft }) {
  const box = useRef();
  useLayoutEffect(() => box.current.focus(), []);
  const sideEffect = sideEffectOfCorrecting(memory);
  const save = useAction(() => change(memory, { text: draft }).then(() => setDraft(null)));
  return html`
    <${ActionForm} action=${save} submit="Save" onCancel=${() => setDraft(null)}>
      <label>
        Corrected text
        <textarea
          ref=${box}
          rows="4"
          dir="auto"
          required
          value=${draft}
          onInput=${(event) => setDraft(event.target.value)}
        />
      </label>
      ${sideEffect && html`<p class="notice plain">${sideEffect}</p>`}
    <//>
  `;
}

/** A conversation cannot open at a turn that is gone. */
function leave(memory) {
  const { turn } = address.value;
  redirect(
    here({
      memory: null,
      turn: memory.kind === "turn" && memory.sources[0].id === turn ? null : turn,
    }),
  );
}

export function MemoryEditor({ memory }) {
  const [draft, setDraft] = useDraft(memory.id);
  if (draft !== null) {
    return html`<${Correction} memory=${memory} draft=${draft} setDraft=${setDraft} />`;
  }
  const button = (label, changes) => html`
    <${ActionButton} change=${() => change(memory, changes)}>${label}<//>
  `;
  const revival = REVIVALS[memory.status];
  const canEnd = isStatement(memory) && memory.status !== "superseded";
  return html`
    <p class="statement scrolls" dir="auto" tabindex="0">${memory.text}</p>
    <div class="toolbar edits">
      ${button(memory.pinned ? "Unpin" : "Pin", { pinned: !memory.pinned })}
      <button onClick=${() => setDraft(memory.text)}>Correct</button>
      ${canEnd && button("No longer true", { status: "superseded" })}
      ${revival && button(revival, { status: "active" })}
      <${Forget}
        label="Forget"
        title="Forget this memory?"
        request=${{ user_id: memory.user_id, ids: [memory.id] }}
        onDone=${() => leave(memory)}
      />
    </div>
  `;
}
