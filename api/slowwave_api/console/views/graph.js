// The graph, one entity at a time, so that it can be read at any size.

import { html } from "../lib/ui.js";
import { here } from "../lib/address.js";
import { get } from "../lib/api.js";
import { clip, counted, dotted, matches, relation } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { AsOf, endOf } from "../parts/as-of.js";
import { Empty, Section } from "../parts/basics.js";
import { memoryLink } from "../parts/card.js";
import { Choice, Filter } from "../parts/filters.js";
import { Loaded } from "../parts/loaded.js";
import { Pager, pageOf } from "../parts/pager.js";
import { EntityMap } from "./entity-map.js";

const VALUE_CHARS = 80;

/** The subjects, the busiest first, each with a branch for every edge that leaves or reaches it. */
function entitiesOf({ nodes, edges }) {
  const byId = new Map(nodes.map((node) => [node.id, { ...node, branches: [] }]));
  for (const edge of edges) {
    const [source, target] = [byId.get(edge.source), byId.get(edge.target)];
    const name = relation(edge.relation, edge.negated);
    source.branches.push({ edge, name, other: target });
    target.branches.push({ edge, name: `${name} of`, other: source });
  }
  return [...byId.values()]
    .filter((node) => node.is_subject)
    .sort((a, b) => b.branches.length - a.branches.length);
}

const Leaf = ({ edge, other }) => html`
  <li class="leaf ${edge.kind}">
    <a class="plain" dir="auto" href=${memoryLink(edge.memory_id)}>
      ${clip(other.label, VALUE_CHARS)}
    </a>
    ${
      other.is_subject &&
      html`
        <a href=${here({ entity: other.id, page: null })} aria-label="Go to ${other.label}">→</a>
      `
    }
  </li>
`;

function Branches({ entity, place: { filter, page } }) {
  const found = entity.branches.filter(({ name, other }) =>
    matches(filter, name, other.label, ...other.aliases),
  );
  const relations = [...Map.groupBy(found, (branch) => branch.name)];
  relations.sort(([, a], [, b]) => a.length - b.length); // so that a long list buries nothing
  const { rows, next } = pageOf(relations, page);
  if (!rows.length) return html`<${Empty}>No statement about them holds that.<//>`;
  return html`
    <ul class="panel padded tree">
      ${rows.map(
        ([name, branches]) => html`
          <li>
            <span class="relation">${name}</span>
            <ul>
              ${branches.map((branch) => html`<${Leaf} ...${branch} />`)}
            </ul>
          </li>
        `,
      )}
    </ul>
    <${Pager} page=${page} next=${next} />
  `;
}

function Entities({ graph, place }) {
  const entities = entitiesOf(graph);
  if (!entities.length) return html`<${Empty}>The profile is empty, so there is no graph.<//>`;
  const entity = entities.find(({ id }) => id === place.entity) ?? entities[0];
  const aliases = entity.aliases.length > 0 && `also called ${entity.aliases.join(", ")}`;
  const size = dotted(
    counted(entities.length, "entity", "entities"),
    counted(graph.edges.length, "statement"),
  );
  return html`
    <div class="with-aside first">
      <${Section} title="Entities" hint=${size}>
        <${EntityMap} entities=${entities} current=${entity} />
        <${Choice}
          name="entity"
          label="Entity"
          value=${entity.id}
          options=${entities.map((each) => [each.id, each.label])}
        />
      <//>
      <${Section}
        title=${entity.label}
        hint=${dotted(counted(entity.branches.length, "statement"), aliases)}
      >
        <${Branches} entity=${entity} place=${place} />
      <//>
    </div>
  `;
}

export function Graph({ place, scope }) {
  const graph = useLoad(get, "graph", { ...scope, as_of: endOf(place.as_of) });
  return html`
    <div class="toolbar">
      <${Filter} name="filter" label="Find a relation or a value" />
      <${AsOf} date=${place.as_of} />
    </div>
    <${Loaded} resource=${graph}>
      ${(data) => html`<${Entities} graph=${data} place=${place} />`}
    <//>
  `;
}
