import { relative } from "node:path";
import { isTrusted } from "../../../platform/trust.ts";
import type { Workspace } from "../../../platform/workspace.ts";
import { type Hook, readHooks } from "./hooks.ts";
import { findPromptFiles, type PromptFile, shellCommandsOf } from "./prompt-files.ts";

/** The commands, skills and hooks that a team has set up for its agents. Runs do not use them. */
export interface Customization {
  promptFiles: PromptFile[];
  /** Empty until the repository is trusted. */
  hooks: Hook[];
  /** Whether the user has trusted exactly the `scripts`. */
  trusted: boolean;
  /** A line for each shell command that the repository would have run. */
  scripts: string[];
}

export async function loadCustomization(workspace: Workspace, warn: (text: string) => void): Promise<Customization> {
  const { root } = workspace;
  const hooks = readHooks(root, warn);
  const promptFiles = await findPromptFiles(workspace, warn);
  const scripts = [
    ...hooks.map(({ event, matcher, command }) => `${event} hook${matcher && ` for ${matcher}`}: ${command}`),
    ...promptFiles
      .filter(({ origin }) => origin === "project")
      .flatMap((file) => shellCommandsOf(file).map((command) => `${relative(root, file.path)}: ${command}`)),
  ];
  const trusted = scripts.length === 0 || isTrusted(workspace, scripts);
  if (!trusted && hooks.length > 0) {
    warn(".claude: its hooks are not run, since they are new or changed. Run `pawl trust` to use them.");
  }
  return { promptFiles, hooks: trusted ? hooks : [], trusted, scripts };
}
