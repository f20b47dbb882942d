import { hash } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Config, readConfig } from "./config-schema.ts";
import { pawlHome, privateDir } from "./paths.ts";
import { readTextIfPresent, writeAtomically } from "./text-file.ts";
import type { Workspace } from "./workspace.ts";

/** What a repository asks for, and gets only once it is trusted. */
export interface Privileges {
  /** From `.pawl/config.json`, by dotted key. */
  settings: Record<string, unknown>;
  /** The text of `.mcp.json`. */
  mcp?: string;
}

/** Scripts have a record of their own, so that a new hook does not switch off the settings and `.mcp.json`. */
const RECORDS = { privileges: "trusted", scripts: "trusted-scripts" };

/** Whether the user has trusted this repository, and it asks for the same privileges, or these `scripts`, as it did then. */
export function isTrusted(workspace: Workspace, scripts?: string[]): boolean {
  const recorded = readTextIfPresent(join(workspace.storeDir, scripts ? RECORDS.scripts : RECORDS.privileges));
  return recorded !== undefined && recorded.trim() === fingerprint(scripts ?? privilegesOf(workspace));
}

/** Takes what the user was shown, so that a change since then is not trusted unseen. */
export function trust({ storeDir }: Workspace, shown: Privileges | string[]): void {
  const record = Array.isArray(shown) ? RECORDS.scripts : RECORDS.privileges;
  writeAtomically(join(privateDir(storeDir), record), `${fingerprint(shown)}\n`, 0o600);
}

/** False if there was no trust to revoke. */
export function revokeTrust({ storeDir }: Workspace): boolean {
  const recorded = existsSync(join(storeDir, RECORDS.privileges));
  for (const name of Object.values(RECORDS)) rmSync(join(storeDir, name), { force: true });
  return recorded;
}

export function privilegesOf({ root, env }: Workspace): Privileges {
  const dir = join(root, ".pawl");
  const config = dir === pawlHome(env) ? undefined : readConfig(dir);
  return { settings: splitByPrivilege(config ?? {}).privileged, mcp: readTextIfPresent(join(root, ".mcp.json")) };
}

/** The one place that says which settings need trust: those that could send a key or the code elsewhere, or lift the cost limit. */
export function splitByPrivilege(config: Config): { harmless: Config; privileged: Privileges["settings"] } {
  const harmless = structuredClone(config);
  const privileged: Privileges["settings"] = {};
  const move = <Key extends string>(keys: Partial<Record<Key, unknown>> | undefined, key: Key, prefix = "") => {
    if (keys?.[key] === undefined) return;
    privileged[prefix + key] = keys[key];
    delete keys[key];
  };
  move(harmless, "baseUrl");
  move(harmless, "permissionMode");
  move(harmless, "sandbox");
  move(harmless, "extraUsage");
  for (const [name, keys] of Object.entries(harmless.providers ?? {})) {
    move(keys, "baseUrl", `providers.${name}.`);
    move(keys, "apiKey", `providers.${name}.`);
    move(keys, "prices", `providers.${name}.`);
  }
  return { harmless, privileged };
}

function fingerprint(asked: Privileges | string[]): string {
  return hash("sha256", JSON.stringify(asked));
}
