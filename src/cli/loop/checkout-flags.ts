import type { Command } from "commander";
import { addFileFlags, duration, nonEmpty } from "../run-flags.ts";

/** How a loop's commands run, both in a run and while its plan is tried. */
export function addCheckoutFlags(command: Command): Command {
  return addFileFlags(command)
    .option(
      "--check-timeout <duration>",
      "limit for one run of a check, the tests or a driver (default: 10m)",
      duration,
    )
    .option("--setup <command>", "run in each checkout once, and when a lockfile changes", nonEmpty);
}
