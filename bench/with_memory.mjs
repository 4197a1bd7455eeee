// For `bench.wide`: prints the median milliseconds of `withMemory`, given a user and a query.
import { Slowwave } from "../client/typescript/src/index.ts";

const [user, content] = process.argv.slice(2);
const memory = new Slowwave();
const times = [];
for (let n = 0; n < 5; n++) {
  const start = performance.now();
  await memory.withMemory([{ role: "user", content }], user);
  times.push(performance.now() - start);
}
console.log(times.sort((a, b) => a - b)[2]);
