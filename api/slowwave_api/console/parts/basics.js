// Small pieces with no state. Strings only ever become text nodes, so stored text stays text.

import { html } from "../lib/ui.js";
import { minute } from "../lib/format.js";

export const Brand = () => html`
  <span class="brand">
    <img src=${import.meta.resolve("../logo.svg")} alt="" />
    Slowwave
  </span>
`;

export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

export const Failure = ({ error }) =>
  error && html`<p class="notice bad" role="alert">${error.message}</p>`;

export const Badge = ({ tone = "outline", children }) => html`
  <span class="badge ${tone}">${children}</span>
`;

export const InSpace = ({ space }) => space && html`<${Badge}>in ${space}<//>`;

/** If it is `undated`, the time is only that of its import. */
export const Time = ({ at, undated, format = minute }) => html`
  <time>${undated ? "undated" : format(at)}</time>
`;

export const Section = ({ title, hint, children }) => html`
  <section class="stack">
    <header>
      <h2>${title}</h2>
      ${hint && html`<p class="hint">${hint}</p>`}
    </header>
    ${children}
  </section>
`;

export const Tabs = ({ label, views, current, linkTo }) => html`
  <nav class="tabs" aria-label=${label}>
    ${Object.entries(views).map(
      ([view, { title }]) => html`
        <a href=${linkTo({ view })} aria-current=${view === current && "page"}>${title}</a>
      `,
    )}
  </nav>
`;

/** `columns` gives, for each heading, a row's cell. At a phone's width each row is a card. */
export function Table({ columns, rows, idOf = (row) => row.id, empty }) {
  if (!rows.length) return html`<${Empty}>${empty}<//>`;
  const cells = (row) =>
    Object.entries(columns).map(([name, cell]) => html`<td data-column=${name}>${cell(row)}</td>`);
  return html`
    <table class="panel">
      <thead>
        <tr>
          ${Object.keys(columns).map((name) => html`<th>${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map((row) => html`<tr key=${idOf(row)}>${cells(row)}</tr>`)}
      </tbody>
    </table>
  `;
}

export const Bar = ({ label, value, tone = "plain" }) => html`
  <div class="bar ${tone}">
    <span>${label}</span>
    <b>${value.toFixed(2)}</b>
    <span class="track"><span style=${{ width: `${Math.min(1, value) * 100}%` }} /></span>
  </div>
`;
