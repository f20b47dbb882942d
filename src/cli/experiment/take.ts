import type { Command } from "commander";
import { attemptNumber } from "../run-flags.ts";
import { executeOverrule, type OverruleFlags } from "./overrule.ts";
import { addDocArgument } from "./pick-doc.ts";

export function define(command: Command): void {
  addDocArgument(
    command.argument("<n>", "the attempt's number in the journal, or N.K for its Kth commit", attemptNumber),
  )
    .option("--no-sandbox", "measure the branch outside a sandbox")
    .option("--json", "print the result as an object")
    .action((which: ReturnType<typeof attemptNumber>, given: string | undefined, flags: OverruleFlags) =>
      executeOverrule({ verb: "take", ...which }, given, flags),
    );
}
