// An agent needs no model. This one tries buffer sizes, and Pawl keeps those that it measures to be better.
// Run it in a repository that has a settings.json and an experiment doc: node tune.mjs path/to/doc.md
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { runExperiment } from "pawl-harness";

const sizes = [256, 1024, 4096, 16384];

/** @type {import("pawl-harness").Agent} */
const tuner = {
  name: "tuner",
  async *run({ cwd, env }) {
    const bufferSize = sizes[(Number(env.PAWL_ATTEMPT) - 1) % sizes.length];
    await writeFile(join(cwd, "settings.json"), JSON.stringify({ bufferSize }));
    yield { type: "text", text: `Set the buffer size to ${bufferSize}` };
  },
};

const result = await runExperiment(process.argv[2], { agents: [tuner], maxExperiments: sizes.length, learn: false });
for (const { status, summary } of result.journal) console.log(`${status}: ${summary}`);
console.log(`The best is on ${result.branch}`);
