import { join } from "node:path";
import { parseEnv } from "node:util";
import { UsageError } from "../../core/errors.ts";
import type { Env } from "../../platform/paths.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";

/** Nothing that says where a key is sent: the file may have come with the repository. */
const KNOWN = /^([A-Z_]+_API_KEY|ACE_MODEL|AUTO_MODE|ACE_DEMO_DATA_DIR)$/;

/** The environment with the settings of a folder's `.env.ace` under it. It is for learning, never for the agent. */
export function withAceSettings(folder: string, env: Env, warn: (text: string) => void): Env {
  const file = join(folder, ".env.ace");
  const text = readTextIfPresent(file) ?? "";
  const settings: Env = {};
  for (const [index, line] of text.split("\n").entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    // A line at a time, since Node's parser runs a faulty line into the next. The line is not shown: it may hold a key.
    const [typed, value] = Object.entries(parseEnv(line.trim()))[0] ?? [];
    if (!typed || !/^\w+$/.test(typed))
      throw new UsageError(`${file}:${index + 1}: this is not NAME=value. Mend the line, or start it with #.`);
    const name = typed.toUpperCase();
    if (!KNOWN.test(name))
      warn(`${file}:${index + 1}: ${typed} is not read from this file. Set it in your environment instead.`);
    else if (value && !env[name]) settings[name] = value;
  }
  return { ...env, ...settings };
}

/** Any word but a yes means "ask me", which is the safe reading of a typing slip. */
export function asksBetweenIterations(env: Env): boolean {
  return !/^(true|yes|on|1|)$/i.test(env.AUTO_MODE?.trim() ?? "");
}
