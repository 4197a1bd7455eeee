// Trying a query, and seeing why each result scored as it did.

import { send } from "./api.js";
import { bar, count, empty, fill, h } from "./dom.js";
import { card, whenChanged } from "./memory.js";

const MODES = ["execution", "planning", "brainstorming"];

function scored(memory) {
  const terms = Object.entries(memory.why).map(([term, value]) => bar(term.replace("_", " "), value, term));
  const shown = card(memory, h("div.terms", {}, terms));
  shown.prepend(h("b.score", { title: "Score" }, memory.score.toFixed(2)));
  return shown;
}

export function recallView(view, user) {
  const query = h("input", { type: "search", placeholder: "Ask as this user would", "aria-label": "Query", required: "" });
  const modes = MODES.map((mode) => h("option", {}, mode));
  const mode = h("select", { "aria-label": "Mode" }, h("option", { value: "" }, "Mode by wording"), modes);
  const results = h("div.results", {}, empty("A query tried here does not count as a use."));

  async function ask(event) {
    event?.preventDefault();
    if (!query.value) return;
    const start = performance.now();
    const request = { user_id: user, query: query.value, mode: mode.value || null, reinforce: false };
    const reply = await send("POST", "recall", request);
    const facts = [reply.mode, `${count(reply.tokens)} tokens`, `${Math.round(performance.now() - start)} ms`];
    if (reply.partial) facts.push("cut short by the deadline");
    const memories = reply.memories.length ? reply.memories.map(scored) : empty("Nothing relevant is stored.");
    fill(
      results,
      h("div", {}, h("h2", {}, "Memories"), h("p.hint", {}, facts.join(" · ")), h("div.cards", {}, memories)),
      h(
        "div",
        {},
        h("h2", {}, "Context"),
        h("p.hint", {}, "What the model is given"),
        h("pre.panel", {}, reply.context || "(empty)"),
      ),
    );
  }
  fill(view, h("form.toolbar", { onsubmit: ask }, query, mode, h("button.primary", {}, "Recall")), results);
  whenChanged(ask);
  query.focus();
}
