// Controls whose values live in the address.

import { html, useLayoutEffect, useRef } from "../lib/ui.js";
import { address, go, here, redirect } from "../lib/address.js";

const fromFirstPage = (changes) => here({ ...changes, page: null });

/** `options` is pairs of a value and its text. */
export const Choice = ({ name, label, options, value = address.value[name] ?? "" }) => html`
  <select
    aria-label=${label}
    value=${value}
    onChange=${(event) => go(fromFirstPage({ [name]: event.target.value }))}
  >
    ${options.map(([each, text]) => html`<option value=${each}>${text}</option>`)}
  </select>
`;

/** It follows the address, but a redraw does not undo what is being typed. */
export function Input({ name, ...attributes }) {
  const input = useRef();
  const value = address.value[name] ?? "";
  useLayoutEffect(() => {
    if (input.current.value !== value) input.current.value = value;
  }, [value]);
  return html`<input ref=${input} name=${name} autocomplete="off" ...${attributes} />`;
}

/** Narrows a list with each key pressed. */
export function Filter({ name, label, type = "search" }) {
  const narrow = (event) => redirect(fromFirstPage({ [name]: event.target.value }));
  return html`
    <${Input}
      name=${name}
      type=${type}
      aria-label=${label}
      placeholder=${label}
      onInput=${narrow}
    />
  `;
}

/** Puts its inputs' values in the address. `onRepeat` is called if they are there already. */
export function QueryForm({ onRepeat, children }) {
  function submit(event) {
    event.preventDefault();
    const link = fromFirstPage(Object.fromEntries(new FormData(event.target)));
    if (link === location.hash) onRepeat?.();
    else go(link);
  }
  return html`<form class="toolbar" onSubmit=${submit}>${children}</form>`;
}
