import { join } from "node:path";
import type { z } from "zod";
import { type Config, poeCodeSchema, readConfig, schema } from "./config-schema.ts";
import { type Env, pawlHome, userHome } from "./paths.ts";
import { checkSettings } from "./settings.ts";
import { isTrusted, splitByPrivilege } from "./trust.ts";
import type { Workspace } from "./workspace.ts";

export type { Config, ProviderName } from "./config-schema.ts";

/** Each variable with the key that it sets. A later one wins. */
const VARIABLES: Record<string, string[]> = {
  POE_PLAN_DIRECTORY: ["plan", "plan_directory"],
  POE_EXPERIMENT_PLAN_DIRECTORY: ["experiment", "plan_directory"],
  POE_EXPERIMENT_TUI: ["experiment", "tui"],
  PAWL_PLAN_DIRECTORY: ["plan", "plan_directory"],
  PAWL_EXPERIMENT_PLAN_DIRECTORY: ["experiment", "plan_directory"],
  PAWL_EXPERIMENT_TUI: ["experiment", "tui"],
  ACECLAW_PROVIDER: ["provider"],
  PAWL_PROVIDER: ["provider"],
  PAWL_MODEL: ["model"],
  PAWL_BASE_URL: ["baseUrl"],
  PAWL_CONTEXT_WINDOW: ["contextWindow"],
  PAWL_REASONING: ["reasoning"],
  PAWL_CONNECT_TIMEOUT: ["connectTimeout"],
  PAWL_MODEL_TIMEOUT: ["modelTimeout"],
  PAWL_PERMISSION_MODE: ["permissionMode"],
  PAWL_SANDBOX_MEASURED_CODE: ["sandbox", "measuredCode"],
  PAWL_MODEL_RETRIES: ["modelRetries"],
};

export interface ConfigLayer {
  /** A `repository` layer was written by whoever wrote the repository, who need not be the user. */
  origin: "user" | "repository" | "environment";
  /** The file or the variable. */
  source: string;
  config: Config;
  /** The keys that were left out because the repository is not trusted. */
  ignored?: string[];
}

export function loadConfig(workspace: Workspace): Config {
  return configLayers(workspace).reduce<Config>((below, { config }) => overlay(below, config), {});
}

/** The layers that exist, weakest first. */
export function configLayers(workspace: Workspace): ConfigLayer[] {
  const { root, env } = workspace;
  return [
    ...fileLayer("user", join(userHome(env), ".poe-code"), poeCodeSchema),
    ...fileLayer("user", pawlHome(env), schema),
    ...fileLayer("repository", join(root, ".poe-code"), poeCodeSchema),
    ...fileLayer("repository", join(root, ".pawl"), schema).map((layer) => withoutUntrustedKeys(layer, workspace)),
    ...variableLayers(env),
  ];
}

/** What the user should be told once about their config. */
export function configWarnings(workspace: Workspace): string[] {
  return configLayers(workspace).flatMap(({ source, ignored = [] }) =>
    ignored.length === 0
      ? []
      : `${source}: ignoring ${ignored.join(", ")}. A repository cannot set a base URL, a key, prices or permissions ` +
        `until you trust it with \`pawl trust\`. Your own belong in ${join(pawlHome(workspace.env), "config.json")}.`,
  );
}

function withoutUntrustedKeys(layer: ConfigLayer, workspace: Workspace): ConfigLayer {
  // In the home folder, the repository's file is the user's own.
  if (layer.source === join(pawlHome(workspace.env), "config.json")) return layer;
  const { harmless, privileged } = splitByPrivilege(layer.config);
  const ignored = Object.keys(privileged);
  return ignored.length > 0 && isTrusted(workspace) ? layer : { ...layer, config: harmless, ignored };
}

function fileLayer(origin: ConfigLayer["origin"], dir: string, keys: z.ZodType<Config>): ConfigLayer[] {
  const config = readConfig(dir, keys);
  return config ? [{ origin, source: join(dir, "config.json"), config }] : [];
}

function variableLayers(env: Env): ConfigLayer[] {
  return Object.entries(VARIABLES)
    .filter(([source]) => env[source]?.trim())
    .map(([source, path]) => {
      const data = path.reduceRight<unknown>((value, key) => ({ [key]: value }), env[source]);
      return { origin: "environment", source, config: checkSettings(schema, { data, at: () => source }) };
    });
}

/** Sections merge key by key. Any other value, a list included, replaces the one below. */
function overlay<T extends Record<string, unknown>>(below: T, above: T): T {
  const merged = Object.entries(above).map(([key, value]) => {
    const under = below[key];
    return [key, isSection(under) && isSection(value) ? overlay(under, value) : (value ?? under)];
  });
  return { ...below, ...Object.fromEntries(merged) };
}

function isSection(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
