import type { Command } from "commander";
import { nonEmpty } from "../run-flags.ts";
import { defineOverrule } from "./overrule.ts";

export function define(command: Command): void {
  command.option("--reason <text>", "why, for the report and for later agents", nonEmpty);
  defineOverrule(command, "drop", "the keep's number");
}
