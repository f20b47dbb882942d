import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CommandRunner } from "../../src/checkouts/executor.ts";
import { seeded } from "../support/random.ts";
import { ruleContext } from "./simulation.ts";

/** A judge's context with two real folders under `base`. A commit is the text of their file `version`. */
export function folderContext(base) {
  const checkouts = ["a", "b"].map((name) =>
    Object.assign(new CommandRunner(join(base, name), { PATH: process.env.PATH }), {
      commit: undefined,
      invalidate() {
        this.commit = undefined;
      },
      async prepare(commit) {
        if (this.commit === commit) return;
        mkdirSync(this.dir, { recursive: true });
        writeFileSync(join(this.dir, "version"), commit);
        this.commit = commit;
      },
    }),
  );
  const spent = [];
  const machine = { checkouts, signal: new AbortController().signal };
  return { ...ruleContext(seeded(1)), ...machine, spent, requireBudget() {}, spend: (usd) => spent.push(usd) };
}
