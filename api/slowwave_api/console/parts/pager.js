// The address's `page` holds the cursor of each page up to this one, so that there is a way back.

import { html } from "../lib/ui.js";
import { here } from "../lib/address.js";
import { Table } from "./basics.js";

const PAGE_SIZE = 50;

const cursorsOf = (page) => page?.split(".") ?? [];

/** The query for the page that the address names. */
export const paging = (page, limit = PAGE_SIZE) => ({ limit, cursor: cursorsOf(page).at(-1) });

/** For a list that the server gives whole. Its cursors are offsets. */
export function pageOf(items, page) {
  const start = Number(paging(page).cursor) || 0;
  const end = start + PAGE_SIZE;
  return { rows: items.slice(start, end), next: end < items.length ? end : null };
}

const showListsStart = (event) => event.target.closest("nav").parentElement.scrollIntoView();

export function Pager({ page, next, name = "page", label = "Pages" }) {
  const cursors = cursorsOf(page);
  if (!cursors.length && !next) return null;
  const link = (text, to) => html`
    <a class="button" href=${here({ [name]: to.join(".") })} onClick=${showListsStart}>${text}</a>
  `;
  return html`
    <nav class="pager" aria-label=${label}>
      ${cursors.length > 0 && link("Previous", cursors.slice(0, -1))}
      <span class="hint">Page ${cursors.length + 1}</span>
      ${next && link("Next", [...cursors, next])}
    </nav>
  `;
}

export function PagedTable({ rows: all, page, ...table }) {
  const { rows, next } = pageOf(all, page);
  return html`
    <${Table} rows=${rows} ...${table} />
    <${Pager} page=${page} next=${next} />
  `;
}
