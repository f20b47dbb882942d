import type { Command } from "commander";
import { addLocalInstruction, warningIfCommittable } from "../../memory/tiers/tiers.ts";
import { workspaceHere } from "../here.ts";
import { print, warn } from "../print.ts";

export function define(command: Command): void {
  command.argument("<text...>", "what to do, and when").action(async (words: string[]) => {
    const workspace = await workspaceHere();
    const path = await addLocalInstruction(workspace, words.join(" "));
    const exposure = await warningIfCommittable(workspace, path);
    if (exposure) warn(exposure);
    print(path);
  });
}
