import type { Command } from "commander";
import { attemptNumber, nonEmpty } from "../run-flags.ts";
import { executeOverrule, type OverruleFlags } from "./overrule.ts";
import { addDocArgument } from "./pick-doc.ts";

export function define(command: Command): void {
  addDocArgument(command.argument("<n>", "the keep's number in the journal, or N.K for its Kth commit", attemptNumber))
    .option("--reason <text>", "why, for the report and for later agents", nonEmpty)
    .option("--no-sandbox", "measure the branch outside a sandbox")
    .option("--json", "print the result as an object")
    .action(
      (
        which: ReturnType<typeof attemptNumber>,
        given: string | undefined,
        flags: OverruleFlags & { reason?: string },
      ) => executeOverrule({ verb: "drop", ...which, reason: flags.reason }, given, flags),
    );
}
