// Controls that change something. Each shows that it is working, and says when it failed.

import { html, useState } from "../lib/ui.js";
import { useAction } from "../lib/action.js";
import { Failure } from "./basics.js";
import { Dialog } from "./dialog.js";

/** While busy it is not `disabled`, which would drop the keyboard's focus. */
export const Button = ({ busy = false, children, ...attributes }) => html`
  <button aria-busy=${busy} aria-disabled=${busy} ...${attributes}>${children}</button>
`;

export function ActionButton({ change, children, ...attributes }) {
  const { run, busy, error } = useAction(change);
  return html`
    <${Button} type="button" busy=${busy} onClick=${run} ...${attributes}>${children}<//>
    <${Failure} error=${error} />
  `;
}

/** `action`, from `useAction`, is given the form's element. */
export function ActionForm({ action, submit, tone = "primary", ready = true, onCancel, children }) {
  function onSubmit(event) {
    event.preventDefault();
    action.run(event.target);
  }
  return html`
    <form class="stack" onSubmit=${onSubmit}>
      ${children}
      <${Failure} error=${action.error} />
      <div class="toolbar">
        ${
          onCancel &&
          html`<button type="button" disabled=${action.busy} onClick=${onCancel}>Cancel</button>`
        }
        <${Button} class=${tone} busy=${action.busy} disabled=${!ready}>${submit}<//>
      </div>
    </form>
  `;
}

/** A form in a dialog, which closes once `change` has succeeded. */
export function Question({ title, change, onClose, children, ...form }) {
  const action = useAction((element) => change(element).then(onClose));
  return html`
    <${Dialog} kind="question" label=${title} onClose=${() => action.busy || onClose()}>
      <h2>${title}</h2>
      <${ActionForm} action=${action} onCancel=${onClose} ...${form}>${children}<//>
    <//>
  `;
}

/** Asks before a change that cannot be undone. */
export const Confirmation = (properties) => html`
  <${Question} tone="destructive" ...${properties} />
`;

/** A button that opens `dialog`, and gives it the rest of its properties. */
export function AskFirst({ label, tone = "danger", dialog = Confirmation, ...properties }) {
  const [isOpen, setOpen] = useState(false);
  return html`
    <button type="button" class=${tone} onClick=${() => setOpen(true)}>${label}</button>
    ${isOpen && html`<${dialog} onClose=${() => setOpen(false)} ...${properties} />`}
  `;
}

export function CopyButton({ text }) {
  const { run, result, error } = useAction(() =>
    navigator.clipboard.writeText(text).then(() => text),
  );
  // Browsers offer the clipboard only over HTTPS and on loopback.
  if (!navigator.clipboard) return null;
  return html`
    <button onClick=${run}>${result === text ? "Copied" : "Copy"}</button>
    <${Failure} error=${error} />
  `;
}
