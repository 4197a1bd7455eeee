// Erasing and forgetting. Each first shows what the server says it would do.

import { html } from "../lib/ui.js";
import { post } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { AskFirst, Confirmation } from "./actions.js";
import { Section } from "./basics.js";
import { Cards } from "./card.js";
import { Loaded } from "./loaded.js";

const LISTS = {
  returning: { title: "Will hold again", hint: "What superseded these is going." },
  unchosen: { title: "Will go too", hint: "These were not chosen, but rest on what was." },
  going: { title: "Will go" },
  reworded: { title: "Will be reworded", hint: "This is how they will read." },
};

export function amounts({ turns, distilled, queued }) {
  const parts = [
    turns && counted(turns, "turn"),
    distilled && counted(distilled, "distilled memory", "distilled memories"),
    queued && `${counted(queued, "turn")} not yet stored`,
  ];
  return new Intl.ListFormat("en-GB").format(parts.filter(Boolean)) || "no memories";
}

function Consequences({ preview, chosenIds }) {
  const isChosen = (memory) => chosenIds?.includes(memory.id) ?? true;
  const { going, unchosen } = Object.groupBy(preview.going, (memory) =>
    isChosen(memory) ? "going" : "unchosen",
  );
  const lists = { ...preview, going, unchosen };
  const listed = preview.going.length;
  const isCutShort = listed > 0 && listed < preview.turns + preview.distilled;
  return html`
    <p>This takes <b>${amounts(preview)}</b>. It cannot be undone.</p>
    ${isCutShort && html`<p class="hint">Only the first ${listed} are listed.</p>`}
    <div class="stack scrolls" tabindex="0" role="group" aria-label="Consequences">
      ${Object.entries(LISTS)
        .filter(([list]) => lists[list]?.length)
        .map(
          ([list, heading]) => html`
            <${Section} ...${heading}><${Cards} memories=${lists[list]} opens=${false} /><//>
          `,
        )}
    </div>
  `;
}

function Removal({ path, request, onDone, ...dialog }) {
  const preview = useLoad(post, "preview", request);
  async function remove() {
    await post(path, request);
    onDone?.();
  }
  return html`
    <${Confirmation} change=${remove} ready=${Boolean(preview.data)} ...${dialog}>
      <${Loaded} resource=${preview}>
        ${(data) => html`<${Consequences} preview=${data} chosenIds=${request.ids} />`}
      <//>
    <//>
  `;
}

export const Erase = (properties) => html`
  <${AskFirst} dialog=${Removal} path="erase" submit="Erase for good" ...${properties} />
`;

export const Forget = (properties) => html`
  <${AskFirst} dialog=${Removal} path="forget" submit="Forget for good" ...${properties} />
`;
