// Choosing the day on which the profile, or its graph, is seen.

import { html } from "../lib/ui.js";
import { here } from "../lib/address.js";
import { Filter } from "./filters.js";

export const endOf = (date) => date && `${date}T23:59:59Z`;

export const AsOf = ({ date }) => html`
  <div class="toolbar">
    <span class="hint">As it stood on</span>
    <${Filter} name="as_of" type="date" label="As it stood on" />
    ${date && html`<a class="button" href=${here({ as_of: null, page: null })}>Now</a>`}
  </div>
`;
