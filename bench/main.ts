// `npm run bench` runs every benchmark; `npm run bench -- NAME…` runs some. docs/performance.md has the methods.
import { readdirSync } from "node:fs";

const all = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith(".bench.ts"))
  .map((file) => file.replace(".bench.ts", ""));
const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !all.includes(name));
if (unknown.length > 0) {
  console.error(`No benchmark is called ${unknown.join(", ")}. There are: ${all.join(", ")}.`);
  process.exit(2);
}

for (const name of asked.length > 0 ? asked : all) {
  console.log(`\n## ${name}`);
  await (await import(`./${name}.bench.ts`)).default();
}
