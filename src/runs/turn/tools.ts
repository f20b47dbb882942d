// The commands that an experiment's agent finds on its PATH. src/jobs/agent-tools is what they run.

import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Criteria } from "../../core/criteria.ts";
import { shellQuote } from "../../core/text.ts";
import type { ProfileSettings } from "../../measure/profile/profile.ts";
import { packageFile, privateDir, removeFolder, removeTree } from "../../platform/paths.ts";

const TOOLS = ["profile", "compare", "check"];

/** The agent can read this, so it holds no holdout and nothing of the review. */
export interface ToolSettings {
  criteria: Criteria;
  /** The commit that the turn started from. */
  base: string;
  profile?: ProfileSettings;
  /** The agent's checkout, and the paths in it that were copied, linked or set up. */
  checkout: string;
  provided: string[];
  setupEachCommit?: string;
  /** The name of the tools' folder in `$TMPDIR`, which is all that a sandbox lets them write. */
  folder: string;
}

/** Writes the executables for one turn into `dir`. */
export function installTools(dir: string, { criteria, ...rest }: Omit<ToolSettings, "folder">) {
  const metrics = criteria.metrics.filter(({ holdout }) => !holdout);
  const folder = `pawl-tools-${randomUUID().slice(0, 8)}`;
  const settings: ToolSettings = { ...rest, folder, criteria: { ...criteria, metrics, review: undefined } };
  removeTree(dir);
  const file = join(privateDir(dir), "settings.json");
  writeFileSync(file, JSON.stringify(settings));
  const program = [process.execPath, packageFile("dist", "agent-tool.js"), file].map(shellQuote).join(" ");
  for (const tool of TOOLS)
    writeFileSync(join(dir, `pawl-${tool}`), `#!/bin/sh\nexec ${program} ${tool} "$@"\n`, { mode: 0o755 });
  /** A sandbox's `$TMPDIR` goes with its turn. This is for an agent without one. */
  return { cleanUp: (temp = tmpdir()) => removeFolder(join(temp, folder)).catch(() => {}) };
}
