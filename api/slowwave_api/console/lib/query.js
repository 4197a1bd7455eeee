const isGiven = (value) => value !== undefined && value !== null && value !== "";

export const withoutBlanks = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => isGiven(value)));

/** A query string. Blanks are left out, and a list repeats its name. */
export function toQuery(fields) {
  const given = Object.entries(withoutBlanks(fields));
  return new URLSearchParams(
    given.flatMap(([name, value]) => [value].flat().map((each) => [name, each])),
  );
}
