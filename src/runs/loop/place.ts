import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Env } from "../../platform/paths.ts";
import { findWorkspace, type Workspace } from "../../platform/workspace.ts";
import { withAceSettings } from "./ace-settings.ts";
import { TEMPLATE } from "./template.ts";

const DEFAULT_PROMPT = "prompt.md";

/** Where a task loop's files are. */
export interface LoopPlace {
  prompt: string;
  /** Holds `.env.ace` and, if `templated`, `workspace_template/`. */
  folder: string;
  templated: boolean;
  /** Its environment has the settings of `.env.ace`, keys included. */
  workspace: Workspace;
  skillbook: string;
  logs: string;
}

export async function findLoop(
  given: string | undefined,
  cwd: string,
  env: Env,
  warn: (text: string) => void,
): Promise<LoopPlace> {
  const here = await findWorkspace(cwd, env);
  const defaults = [cwd, here.root].map((dir) => join(dir, DEFAULT_PROMPT));
  const named = given === undefined ? (defaults.find(existsSync) ?? join(cwd, DEFAULT_PROMPT)) : resolve(cwd, given);
  const prompt = existsSync(named) ? join(realpathSync(dirname(named)), basename(named)) : named;
  const holding = (name: string, dirs: string[]) => dirs.find((dir) => existsSync(join(dir, name)));
  const withTemplate = holding(TEMPLATE, [dirname(prompt), cwd]);
  const folder = withTemplate ?? holding(".env.ace", [dirname(prompt), cwd]) ?? here.root;
  const settings = withAceSettings(folder, env, warn);
  const data = resolve(folder, settings.ACE_DEMO_DATA_DIR || ".data");
  return {
    prompt,
    folder,
    templated: withTemplate !== undefined,
    workspace: { ...(withTemplate ? await findWorkspace(withTemplate, env) : here), env: settings },
    skillbook: join(data, "skillbooks", "skillbook.json"),
    logs: join(data, "logs"),
  };
}
