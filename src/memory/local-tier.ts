import { existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { UsageError } from "../core/errors.ts";
import { oneLine, shellQuote } from "../core/text.ts";
import { appendLine } from "../platform/text-file.ts";
import type { Workspace } from "../platform/workspace.ts";
import { inAnyCase, LOCAL_FILES, readTiers } from "./tiers.ts";

/** Adds a line to the local tier's file, keeps that out of git, and returns its path. */
export async function addLocalInstruction(workspace: Workspace, text: string): Promise<string> {
  const line = oneLine(text, Infinity);
  if (!line) throw new UsageError("An instruction needs a text. Say what to do, and when.");
  const { root, repository } = workspace;
  // The file in use, since a new PAWL.local.md would hide it.
  const path = LOCAL_FILES.map((name) => inAnyCase(join(root, name))).find(Boolean) ?? join(root, LOCAL_FILES[0]);
  const file = basename(path);
  const tier = readTiers({ workspace, root }).find(({ name }) => name === "local");
  if (existsSync(path) && !tier?.path) throw new UsageError(tier?.absence);
  if (repository && (await repository.git.ask(["check-ignore", "--quiet", "--no-index", "--", file])) === undefined) {
    appendLine(join(repository.commonDir, "info", "exclude"), `/${file}`);
  }
  appendLine(path, `- ${line}`);
  return path;
}

/** A warning, if git would commit the local tier's file at `path`. */
export async function exposureOf({ root, repository }: Workspace, path: string): Promise<string | undefined> {
  const file = relative(root, path);
  if (!repository || (await repository.git.ask(["check-ignore", "--quiet", "--", file])) !== undefined)
    return undefined;
  const tracked = await repository.git.ask(["ls-files", "--", file]);
  const untrack = tracked ? `, and run: git rm --cached ${shellQuote(file)}` : ".";
  return `${file} is for you alone, but git would commit it. Add it to .git/info/exclude${untrack}`;
}
