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

/** Whether the user has trusted this repository, and it asks for the same as it did then. */
export function isTrusted(workspace: Workspace): boolean {
  const recorded = readTextIfPresent(trustFile(workspace));
  return recorded !== undefined && recorded.trim() === fingerprint(privilegesOf(workspace));
}

/** Takes the privileges that the user was shown, so that a change since then is not trusted unseen. */
export function trust(workspace: Workspace, shown: Privileges): void {
  privateDir(workspace.storeDir);
  writeAtomically(trustFile(workspace), `${fingerprint(shown)}\n`, 0o600);
}

/** False if there was no trust to revoke. */
export function revokeTrust(workspace: Workspace): boolean {
  const recorded = existsSync(trustFile(workspace));
  rmSync(trustFile(workspace), { force: true });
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

function fingerprint(privileges: Privileges): string {
  return hash("sha256", JSON.stringify(privileges));
}

function trustFile({ storeDir }: Workspace): string {
  return join(storeDir, "trusted");
}
