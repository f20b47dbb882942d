import { lstatSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import { readTiers } from "../memory/tiers/tiers.ts";
import { appendLine } from "../platform/text-file.ts";
import type { Workspace } from "../platform/workspace.ts";

/** A line that the user is asked to add to the workspace's instructions. `file` is absolute. */
export interface Proposal {
  rule: string;
  file: string;
}

/** Undefined if the instructions already say it. */
export function proposalFor(workspace: Workspace, rule: string): Proposal | undefined {
  const { file, text } = instructionsOf(workspace);
  return text.toLowerCase().includes(rule.toLowerCase().replace(/\.$/, "")) ? undefined : { rule, file };
}

/** Adds a list item, and returns the file. */
export function writeRule(workspace: Workspace, rule: string): string {
  const { file, readable, absence } = instructionsOf(workspace);
  if (!readable && lstatSync(file, { throwIfNoEntry: false })) {
    throw new UsageError(`The rule was not written, since ${file} cannot be read: ${absence}`);
  }
  appendLine(file, `- ${rule}`);
  return file;
}

/** The file that is in force, so that the team keeps its rules in one place. */
function instructionsOf(workspace: Workspace) {
  const tier = readTiers({ workspace, root: workspace.root }).find(({ name }) => name === "workspace");
  const { path, text = "", absence } = tier ?? {};
  return { file: path ?? join(workspace.root, "PAWL.md"), readable: path !== undefined, text, absence };
}
