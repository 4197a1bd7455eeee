// A user's memories, a column for each tier.

import { get } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { card, whenChanged } from "./memory.js";

const TIERS = {
  working: "The latest turns",
  episodic: "Older turns, episodes and notes",
  semantic: "The profile, and what was promoted",
};
const FILTERS = {
  kind: ["turn", "episode", "note", "fact", "preference", "constraint"],
  status: ["active", "dormant", "superseded"],
};

async function column(tier, query) {
  const list = h("div.cards");
  const more = h("button.quiet", { onclick: load }, "Show more");
  let cursor;
  async function load() {
    const page = await get("memories", { ...query, tier, cursor, limit: 30 });
    list.append(...page.memories.map((memory) => card(memory)));
    if (!list.children.length) list.append(empty("Nothing here."));
    cursor = page.next_cursor;
    more.hidden = !cursor;
  }
  await load();
  return h(`div.column.${tier}`, {}, h("h2", {}, tier), h("p.hint", {}, TIERS[tier]), list, more);
}

export async function tiersView(view, user) {
  const columns = h("div.columns");
  const selects = Object.entries(FILTERS).map(([name, values]) =>
    h(
      "select",
      { name, "aria-label": name, onchange: draw },
      h("option", { value: "" }, `Any ${name}`),
      values.map((value) => h("option", {}, value)),
    ),
  );
  async function draw() {
    const query = { user_id: user, ...Object.fromEntries(selects.map((s) => [s.name, s.value])) };
    fill(columns, await Promise.all(Object.keys(TIERS).map((tier) => column(tier, query))));
  }
  fill(view, h("div.toolbar", {}, selects), columns);
  whenChanged(draw);
  await draw();
}
