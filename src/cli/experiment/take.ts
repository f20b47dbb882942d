import type { Command } from "commander";
import { defineOverrule } from "./overrule.ts";

export function define(command: Command): void {
  defineOverrule(command, "take", "the attempt's number");
}
