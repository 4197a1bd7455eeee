// Building the page. Strings only ever become text nodes, so stored text stays text.

const SVG_TAGS = new Set(["svg", "g", "path", "line", "circle", "rect", "text", "title"]);

/** `h("a.row.current", {href}, ...children)` */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), reporting(value));
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Wraps an action so that its failure is shown. */
export function reporting(action) {
  return async (...args) => {
    try {
      await action(...args);
    } catch (error) {
      toast(error.message);
    }
  };
}

let toastTimer;
export function toast(message) {
  const box = fill(document.getElementById("toast"), message);
  box.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.hidePopover(), 5000);
}

export const day = (time) => time.slice(0, 10);
export const count = (number) => number.toLocaleString("en");
export const clip = (text, most) => ([...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text);
export const empty = (message) => h("p.empty", {}, message);

export function bar(label, value, tone = "plain") {
  const level = h(`span.level.${tone}`);
  level.style.width = `${Math.min(1, value) * 100}%`;
  return h("div.bar", {}, h("span", {}, label), h("b", {}, value.toFixed(2)), h("span.track", {}, level));
}

export function badges(memory) {
  const what = memory.kind === "note" && memory.type !== "general" ? memory.type : memory.kind;
  return h(
    "div.badges",
    {},
    h(`span.badge.${memory.kind}`, {}, memory.name ?? memory.role ?? what),
    memory.status !== "active" && h("span.badge.status", {}, memory.status),
    memory.pinned && h("span.badge.status", {}, "pinned"),
    h("time", {}, memory.undated ? "undated" : day(memory.at)),
  );
}

export function table(columns, rows) {
  const head = h("thead", {}, h("tr", {}, columns.map((name) => h("th", {}, name))));
  return h("div.panel.scrolls", {}, h("table", {}, head, h("tbody", {}, rows)));
}

export const cells = (...values) => values.map((value) => h("td", {}, value));
