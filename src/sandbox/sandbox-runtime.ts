import { createRequire } from "node:module";
import { join } from "node:path";
import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import { shellQuote } from "../core/text.ts";
import { isInside } from "../platform/paths.ts";
import { writeAtomically } from "../platform/text-file.ts";
import { AGENT_SETTINGS, type Confinement } from "./places.ts";

export const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

const GUARDED = ".pawl .git/hooks .git/config .git/config.worktree .git/commondir .git/modules .git/worktrees".split(
  " ",
);

/**
 * The command line that runs `command` in Anthropic's sandbox-runtime, as Pawl does on macOS. Its program is used
 * and not its library, which keeps one network policy for a whole process. The settings go into `dir`.
 */
export function inSandboxRuntime(command: string[], confinement: Confinement, allowedDomains: string[], dir: string) {
  const { places, writes, temp, allowWrite } = confinement;
  const { root, pawlHome, readable, logins } = places;
  const settings: SandboxRuntimeConfig = {
    network: {
      allowedDomains: writes ? allowedDomains : [],
      deniedDomains: [],
      allowLocalBinding: writes,
      allowUnixSockets: [temp],
    },
    filesystem: {
      denyRead: [pawlHome, ...logins],
      allowRead: [temp, root, ...readable].filter((path) => isInside(pawlHome, path) && path !== pawlHome),
      allowWrite: [temp, ...(writes ? [root, ...allowWrite] : [])],
      denyWrite: [
        ...[...GUARDED, ...AGENT_SETTINGS].map((name) => join(root, name)),
        ...logins,
        ...(isInside(pawlHome, root) ? [] : [pawlHome]),
      ],
    },
  };
  const file = join(dir, writes ? "writing.json" : "reading.json");
  writeAtomically(file, JSON.stringify(settings));
  const cli = createRequire(import.meta.url).resolve("@anthropic-ai/sandbox-runtime/dist/cli.js");
  return [process.execPath, cli, "--settings", file, "-c", command.map(shellQuote).join(" ")];
}
