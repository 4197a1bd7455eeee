// How a memory fades, and how near it is to promotion.

import { html } from "../lib/ui.js";
import { day, inWords } from "../lib/format.js";
import { Bar, Section } from "../parts/basics.js";

const [WIDTH, HEIGHT, MARGIN] = [520, 100, 8];
const PROMOTION_TERMS = ["access", "reference", "type_bonus", "importance"];

export function Strength({ memory: { decay, strength, dormant_at: dormantAt } }) {
  const [first, last] = [decay[0][0], decay.at(-1)[0]];
  const [start, end] = [Date.parse(first), Date.parse(last)];
  const x = (time) =>
    MARGIN + (Math.max(0, new Date(time) - start) / (end - start)) * (WIDTH - 2 * MARGIN);
  const y = (level) => HEIGHT - level * (HEIGHT - MARGIN);
  const curve = `M${decay.map(([time, level]) => `${x(time)} ${y(level)}`).join(" L")}`;
  const fate = dormantAt
    ? `If unused, it is dormant from ${day(dormantAt)}.`
    : "It never goes dormant.";
  return html`
    <${Section} title="Strength ${strength.toFixed(2)}" hint=${fate}>
      <div class="decay">
        <svg viewBox="0 0 ${WIDTH} ${HEIGHT + MARGIN}" role="img" aria-label="Strength over time">
          <path class="area" d="${curve} V${HEIGHT} H${MARGIN} Z" />
          <path class="curve" d=${curve} />
          ${dormantAt && html`<line x1=${x(dormantAt)} x2=${x(dormantAt)} y1="0" y2=${HEIGHT} />`}
          <circle cx=${x(Date.now())} cy=${y(strength)} r="5"><title>Now</title></circle>
        </svg>
        <time>${day(first)}</time>
        <time>${day(last)}</time>
      </div>
    <//>
  `;
}

function verdict({ tier, promotion: { score, threshold, old_enough_at: oldEnoughAt } }) {
  if (tier === "semantic") return "Promoted.";
  if (score >= threshold) return `It qualifies, from ${day(oldEnoughAt)}.`;
  return `${(threshold - score).toFixed(2)} short of the ${threshold.toFixed(2)} that it needs.`;
}

export const Promotion = ({ memory }) => html`
  <${Section} title="Promotion" hint=${verdict(memory)}>
    <div class="terms">
      ${PROMOTION_TERMS.map(
        (term) => html`<${Bar} label=${inWords(term)} value=${memory.promotion[term]} />`,
      )}
      <${Bar} label="mean" value=${memory.promotion.score} tone="relevance" />
    </div>
  <//>
`;
