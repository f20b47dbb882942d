import type { Command } from "commander";
import { duration, nonEmpty, repeatable } from "../run-flags.ts";

/** How a loop's commands run, both in a run and while its plan is tried. */
export function addCheckoutFlags(command: Command): Command {
  return command
    .option(
      "--check-timeout <duration>",
      "limit for one run of a check, the tests or a driver (default: 10m)",
      duration,
    )
    .option("--setup <command>", "run in each checkout once, and when a lockfile changes", nonEmpty)
    .option(
      "--copy <pattern>",
      "copy these ignored files into each checkout, in place of the default; repeatable",
      repeatable,
    )
    .option(
      "--link <path>",
      "share this untracked path with each checkout by symlink, read-only; repeatable",
      repeatable,
    )
    .option("--link-writable <path>", "the same, but writes reach your own copy; repeatable", repeatable);
}
