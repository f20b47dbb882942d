// The keep rule on a real timing: a process times a fixed amount of hashing, on this machine as it is.
// min_gain is 10%. For 40 seconds, attempts alternate between no change and 10% less work, all against one incumbent.
// No target is set, since the figures depend on how noisy the machine is.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { shellQuote } from "../src/core/text.ts";
import { experimentJudge } from "../src/measure/keep-rule.ts";
import { folderContext } from "../test/measure/folders.ts";
import { metric, percent } from "../test/measure/simulation.ts";

const PROGRAM = `const rounds = parseInt(require("fs").readFileSync("version", "utf8"));
const [hash, block] = [require("crypto").createHash("md5"), Buffer.alloc(1 << 17)];
const start = performance.now();
for (let i = 0; i < rounds; i++) hash.update(block);
console.log(performance.now() - start);`;

export default async function () {
  const base = mkdtempSync(join(tmpdir(), "pawl-bench-"));
  try {
    writeFileSync(join(base, "time.cjs"), PROGRAM);
    const context = folderContext(base);
    const command = `${shellQuote(process.execPath)} ../time.cjs`;
    const judge = experimentJudge({ metrics: [metric("ms", "minimize", { command, minGain: percent(10) })] }, context);
    await judge.baseline("100");
    console.log(context.said.join("\n"));
    const kinds = Object.entries({ "no-ops": 100, "10% gains": 90 }).map(([name, work]) => ({
      name,
      work,
      kept: 0,
      runs: 0,
    }));
    let n = 0;
    for (const end = performance.now() + 40_000; performance.now() < end; n++) {
      for (const kind of kinds) {
        const verdict = await judge.judge({ base: "100", commit: `${kind.work} #${n}`, changed: [] }, 0);
        kind.kept += verdict.status === "kept";
        kind.runs += 2 * verdict.comparisons[0].pairs;
      }
    }
    for (const { name, kept, runs } of kinds)
      console.log(`${name}: ${kept} of ${n} kept, ${(runs / n).toFixed(1)} runs each`);
  } finally {
    rmSync(base, { recursive: true, force: true });
  }
}
