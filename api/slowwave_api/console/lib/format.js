// Times are shown as the server gives them, in the offset in which they were said.

export const day = (time) => time.slice(0, 10);
const offset = (time) => (time.endsWith("Z") ? "UTC" : time.slice(-"+00:00".length));
export const minute = (time) => `${time.slice(0, 16).replace("T", " ")} ${offset(time)}`;
export const count = (number) => number.toLocaleString("en");
export const counted = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const inWords = (name) => name.replaceAll("_", " ");
export const relation = (name, negated) => (negated ? `not: ${name}` : name);

export function clip(text, most) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} h`;
}

/** Whether any of the texts holds what was typed, in either case. */
export const matches = (typed = "", ...texts) =>
  texts.some((text) => text?.toLowerCase().includes(typed.toLowerCase()));
