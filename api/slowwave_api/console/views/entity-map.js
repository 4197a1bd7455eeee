// One entity in the middle of a ring of others, with a line wherever a statement joins two.

import { html } from "../lib/ui.js";
import { here } from "../lib/address.js";
import { clip } from "../lib/format.js";

const [WIDTH, RING_RADIUS, NODE_RADIUS, MARGIN] = [360, 132, 17, 46];
const MOST_ON_THE_RING = 10;
const LABEL_CHARS = 12;

/** The entity's own neighbours are the first to get a place. */
function layOut(entities, current) {
  const neighbours = current.branches
    .map((branch) => branch.other)
    .filter((other) => other.is_subject);
  const ring = [...new Set([current, ...neighbours, ...entities])].slice(1, MOST_ON_THE_RING + 1);
  const around = ring.map((entity, n) => {
    const angle = (2 * Math.PI * n) / ring.length;
    return [entity, { x: RING_RADIUS * Math.cos(angle), y: RING_RADIUS * Math.sin(angle) }];
  });
  return new Map([[current, { x: 0, y: 0 }], ...around]);
}

export function EntityMap({ entities, current }) {
  const places = layOut(entities, current);
  const levels = [...places.values()].map(({ y }) => y);
  const [top, bottom] = [Math.min(...levels) - MARGIN, Math.max(...levels) + MARGIN];
  const lines = [...places].flatMap(([entity, from]) =>
    entity.branches
      .map((branch) => places.get(branch.other))
      .filter(Boolean)
      .map((to) => html`<line x1=${from.x} y1=${from.y} x2=${to.x} y2=${to.y} />`),
  );
  const nodes = [...places].map(
    ([entity, { x, y }]) => html`
      <a href=${here({ entity: entity.id, page: null })} aria-current=${entity === current}>
        <circle cx=${x} cy=${y} r=${NODE_RADIUS} />
        <text class="size" x=${x} y=${y + 4}>${entity.branches.length}</text>
        <text class="name" x=${x} y=${y + NODE_RADIUS + 15}>${clip(entity.label, LABEL_CHARS)}</text>
      </a>
    `,
  );
  return html`
    <svg
      class="panel entity-map"
      viewBox="${-WIDTH / 2} ${top} ${WIDTH} ${bottom - top}"
      role="group"
      aria-label="Map of entities"
    >
      ${lines}${nodes}
    </svg>
  `;
}
