// The profile, as a graph and as a table.

import { get } from "./api.js";
import { cells, clip, day, empty, fill, h, table } from "./dom.js";
import { opens, whenChanged } from "./memory.js";

const MOST_EDGES = 40;
const WIDTH = 1000;
const ROW = 52;

const relation = (name, negated) => (negated ? `not: ${name}` : name);

/** Each subject sits in the middle of its own band, with its values to either side. */
function layOut(edges) {
  const bySubject = Map.groupBy(edges, (edge) => edge.source);
  const places = new Map();
  let top = 12;
  for (const [subject, own] of bySubject) {
    const values = [...new Set(own.map((edge) => edge.target))].filter((id) => !bySubject.has(id) && !places.has(id));
    const rows = Math.max(1, Math.ceil(values.length / 2));
    places.set(subject, { x: WIDTH / 2, y: top + (rows * ROW) / 2, side: 0 });
    values.forEach((id, n) => {
      const side = n % 2 ? -1 : 1;
      places.set(id, { x: WIDTH / 2 + side * 230, y: top + (Math.floor(n / 2) + 0.5) * ROW, side });
    });
    top += rows * ROW + 24;
  }
  return { places, height: top };
}

function drawGraph(graph) {
  const edges = graph.edges.slice(0, MOST_EDGES);
  const { places, height } = layOut(edges);
  const links = edges.map((edge) => {
    const [from, to] = [places.get(edge.source), places.get(edge.target)];
    const bend = from.x + to.side * 60;
    const curve = `M${from.x} ${from.y} C${bend} ${from.y} ${bend} ${to.y} ${from.x + to.side * 120} ${to.y} H${to.x}`;
    const label = { x: to.x - (to.side || -4) * 12, y: to.y - 7, "text-anchor": to.side > 0 ? "end" : "start" };
    return h(
      `g.edge.${edge.kind}${edge.negated ? ".negated" : ""}`,
      opens(edge.memory_id),
      h("path", { d: curve }),
      h("text", label, clip(relation(edge.relation, edge.negated), 20)),
    );
  });
  const nodes = graph.nodes.filter((node) => places.has(node.id)).map(({ id, label }) => {
    const { x, y, side } = places.get(id);
    const anchor = ["end", "middle", "start"][side + 1];
    return h(
      side ? "g.value" : "g.subject",
      {},
      h("title", {}, label),
      h("circle", { cx: x, cy: y, r: side ? 5 : 32 }),
      h("text", { x: x + side * 12, y: y + 5, "text-anchor": anchor }, clip(label, side ? 34 : 8)),
    );
  });
  const rest = graph.edges.length - edges.length;
  const drawing = h("svg", { viewBox: `0 0 ${WIDTH} ${height}`, "aria-label": "Profile graph" }, links, nodes);
  return h("div.panel.graph", {}, drawing, rest > 0 && empty(`${rest} more are in the table.`));
}

function drawTable(memories) {
  const rows = memories.map((m) =>
    h(
      "tr",
      opens(m.id),
      cells(
        h(`span.badge.${m.kind}`, {}, m.kind),
        m.subject,
        m.attribute && relation(m.attribute, m.negated),
        m.value ?? m.text,
        h("time", {}, day(m.valid_from)),
        m.sources.length,
      ),
    ),
  );
  return table(["Kind", "Subject", "Attribute", "Value", "Since", "Sources"], rows);
}

export async function profileView(view, user) {
  const asOf = h("input", { type: "date", onchange: draw });
  const body = h("div.stack");
  async function draw() {
    const query = { user_id: user, as_of: asOf.value && `${asOf.value}T23:59:59Z` };
    const [graph, { memories }] = await Promise.all([get("graph", query), get("profile", query)]);
    fill(body, memories.length ? [drawGraph(graph), drawTable(memories)] : empty("The profile is empty."));
  }
  fill(view, h("div.toolbar", {}, h("label", {}, "As it stood on ", asOf)), body);
  whenChanged(draw);
  await draw();
}
