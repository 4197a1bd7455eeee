// The backlog, parked work and the model's use, kept up to date.

import { get, send } from "./api.js";
import { cells, count, empty, fill, h, reporting, table, toast } from "./dom.js";

const REFRESH_MS = 2000;

const moment = (time) => (time ? new Date(time).toLocaleTimeString("en-GB") : "Not yet");

function tile(name, figure, note, worrying) {
  return h(`div.panel.tile${worrying ? ".worrying" : ""}`, {}, h("h2", {}, name), h("b", {}, figure), h("p.hint", {}, note));
}

function tiles({ backlog, backlog_age_s: age, unindexed, inbox, parked, last_sweep: swept, llm, distiller }) {
  const tokens = llm.prompt_tokens + llm.completion_tokens;
  const waiting = `${count(unindexed)} not yet recallable · oldest ${Math.round(age)} s · ${count(inbox)} in the inbox`;
  const use = `${distiller} · ${count(llm.calls)} calls · ${count(llm.failures)} failed`;
  return [
    tile("Backlog", count(backlog), waiting, age > 600),
    tile("Parked", count(parked), "Turns set aside after failing", parked),
    tile("LLM tokens", count(tokens), llm.paused ? `Paused: ${llm.paused}` : use, llm.paused),
    tile("Last sweep", moment(swept), "Promotion and fading"),
  ];
}

function parkedTable(parked, draw) {
  const discard = async (id) => {
    if (!confirm("Throw this work away?")) return;
    await send("DELETE", `parked/${id}`);
    await draw();
  };
  const rows = parked.slice(0, 200).map((work) => {
    const button = h("button.quiet", { onclick: () => discard(work.id) }, "Discard");
    return h("tr", {}, cells(work.at.slice(0, 16).replace("T", " "), work.user_id, work.stage, work.turns, work.reason, button));
  });
  return rows.length ? table(["When", "User", "Stage", "Turns", "Reason", ""], rows) : empty("Nothing is parked.");
}

export async function healthView(view) {
  const [figures, list] = [h("div.tiles"), h("div")];
  let shown;
  async function draw() {
    const status = await get("status");
    fill(figures, tiles(status));
    if (status.parked !== shown) fill(list, parkedTable((await get("parked")).parked, draw));
    shown = status.parked;
  }
  async function replay() {
    toast(`Queued ${count((await send("POST", "replay", {})).turns)} turns.`);
    await draw();
  }
  const heading = h("div.toolbar", {}, h("h2", {}, "Parked work"), h("button", { onclick: replay }, "Replay"));
  fill(view, figures, heading, list);
  const timer = setInterval(() => (view.isConnected ? reporting(draw)() : clearInterval(timer)), REFRESH_MS);
  await draw();
}
