// One memory: as a card, and opened in the drawer.

import { get, send } from "./api.js";
import { badges, bar, clip, day, fill, h } from "./dom.js";

const drawer = document.getElementById("drawer");
drawer.addEventListener("click", (event) => event.target === drawer && drawer.close());

let redraw = () => {};
/** The view in front says how to bring itself up to date. */
export const whenChanged = (draw) => (redraw = draw);

/** The attributes that make an element open a memory. */
export const opens = (id) => ({
  tabindex: 0,
  onclick: () => open(id),
  onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), open(id)),
});

export function card(memory, ...more) {
  const body = h("div", {}, badges(memory), h("p", { dir: "auto" }, clip(memory.text, 280)), more);
  return h(`article.card.${memory.status}`, opens(memory.id), body);
}

function decayCurve({ decay, strength, dormant_at: fades }) {
  const [width, height, start, end] = [520, 110, Date.parse(decay[0][0]), Date.parse(decay.at(-1)[0])];
  const x = (time) => 6 + (Math.max(0, time - start) / (end - start)) * (width - 12);
  const y = (level) => height - level * (height - 22);
  const line = "M" + decay.map(([time, level]) => `${x(Date.parse(time))} ${y(level)}`).join(" L");
  const fadesAt = fades && x(Date.parse(fades));
  return h(
    "svg.decay",
    { viewBox: `0 0 ${width} ${height + 20}`, role: "img", "aria-label": "Decay curve" },
    h("path.area", { d: `${line} V${height} H6 Z` }),
    h("path.line", { d: line }),
    fades && h("line", { x1: fadesAt, x2: fadesAt, y1: 16, y2: height }),
    fades && h("text", { x: fadesAt, y: 11, "text-anchor": fadesAt > 140 ? "end" : "start" }, `dormant from ${day(fades)}`),
    h("circle", { cx: x(Date.now()), cy: y(strength), r: 5 }, h("title", {}, "Now")),
    h("text", { x: 6, y: height + 16 }, day(decay[0][0])),
    h("text", { x: width - 6, y: height + 16, "text-anchor": "end" }, day(decay.at(-1)[0])),
  );
}

function promotion({ promotion: p, tier }) {
  const gap = p.threshold - p.score;
  const verdict =
    tier === "semantic" ? "Promoted."
    : gap > 0 ? `${gap.toFixed(2)} short of the ${p.threshold.toFixed(2)} that it needs.`
    : `It qualifies, from ${day(p.old_enough_at)}.`;
  const terms = ["access", "reference", "type_bonus", "importance"].map((term) => bar(term.replace("_", " "), p[term]));
  return [h("p.hint", {}, verdict), h("div.terms", {}, terms, bar("mean", p.score, "relevance"))];
}

function actions(memory, text) {
  async function change(changes) {
    await open((await send("PATCH", `memories/${memory.id}`, changes)).id);
    await redraw();
  }
  function correct() {
    const box = fill(h("textarea", { rows: 4, "aria-label": "Corrected text" }), memory.text);
    const save = h("button.primary", { onclick: () => change({ text: box.value }) }, "Save");
    fill(text, box, h("div.toolbar", {}, save, h("button", { onclick: () => open(memory.id) }, "Cancel")));
    box.focus();
  }
  async function forget() {
    if (!confirm("Forget this memory for good?")) return;
    await send("DELETE", `memories/${memory.id}`);
    drawer.close();
    await redraw();
  }
  const revive = { dormant: "Wake", superseded: "Restore" }[memory.status];
  return h(
    "div.toolbar",
    {},
    h("button", { onclick: () => change({ pinned: !memory.pinned }) }, memory.pinned ? "Unpin" : "Pin"),
    h("button", { onclick: correct }, "Correct"),
    revive && h("button", { onclick: () => change({ status: "active" }) }, revive),
    h("button.danger", { onclick: forget }, "Forget"),
  );
}

async function open(id) {
  const memory = await get(`memories/${id}`);
  const section = (title, ...body) => h("section", {}, h("h2", {}, title), body);
  const cards = (title, items) => items.length > 0 && section(title, h("div.cards", {}, items));
  const text = h("div.statement", { dir: "auto" }, memory.text);
  const { tier, importance, uses, references, distiller } = memory;
  const facts = { tier, importance: importance.toFixed(2), uses, references, distiller: distiller ?? "none yet" };
  const revisions = memory.revisions.map((old) => h("p.revision", {}, h("time", {}, `Until ${day(old.until)}`), old.text));
  const content = h(
    "div",
    {},
    h("header", {}, badges(memory), h("button.quiet", { onclick: () => drawer.close() }, "Close")),
    text,
    actions(memory, text),
    h("dl", {}, Object.entries(facts).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
    section(`Strength ${memory.strength.toFixed(2)}`, decayCurve(memory)),
    memory.promotion && section("Promotion", promotion(memory)),
    cards("History", [...memory.history.map((other) => card(other)), ...revisions]),
    cards("Source turns", memory.source_turns.map((turn) => card(turn))),
  );
  fill(drawer, content);
  if (!drawer.open) drawer.showModal();
}
