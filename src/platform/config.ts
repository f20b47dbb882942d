import { join } from "node:path";
import type { z } from "zod";
import { type Env, pawlHome, userHome } from "./paths.ts";
import { checkSettings, parseSettings, section, words, yesOrNo } from "./settings.ts";
import { readTextIfPresent } from "./text-file.ts";
import type { Workspace } from "./workspace.ts";

const folder = words("the path of a folder").optional();
const experimentKeys = { plan_directory: folder, tui: yesOrNo.optional() };
const planKeys = { plan_directory: folder };

// No key has a default here, since a layer that is silent must not override the one below.
const schema = section({
  $schema: words("an address").optional(),
  experiment: section(experimentKeys).optional(),
  plan: section(planKeys).optional(),
});

/** poe-code's files hold much that is no concern of Pawl's. */
const poeCodeSchema = section(
  { experiment: section(experimentKeys, "ignore").optional(), plan: section(planKeys, "ignore").optional() },
  "ignore",
);

/** Each variable with the key that it sets. A later one wins. */
const VARIABLES: Record<string, string[]> = {
  POE_PLAN_DIRECTORY: ["plan", "plan_directory"],
  POE_EXPERIMENT_PLAN_DIRECTORY: ["experiment", "plan_directory"],
  POE_EXPERIMENT_TUI: ["experiment", "tui"],
  PAWL_PLAN_DIRECTORY: ["plan", "plan_directory"],
  PAWL_EXPERIMENT_PLAN_DIRECTORY: ["experiment", "plan_directory"],
  PAWL_EXPERIMENT_TUI: ["experiment", "tui"],
};

export type Config = z.output<typeof schema>;

export interface ConfigLayer {
  /** A `repository` layer was written by whoever wrote the repository, who need not be the user. */
  origin: "user" | "repository" | "environment";
  /** The file or the variable. */
  source: string;
  config: Config;
}

export function loadConfig(workspace: Workspace): Config {
  return configLayers(workspace).reduce<Config>((below, { config }) => overlay(below, config), {});
}

/** The layers that exist, weakest first. */
export function configLayers({ root, env }: Workspace): ConfigLayer[] {
  return [
    ...fileLayer("user", join(userHome(env), ".poe-code"), poeCodeSchema),
    ...fileLayer("user", pawlHome(env), schema),
    ...fileLayer("repository", join(root, ".poe-code"), poeCodeSchema),
    ...fileLayer("repository", join(root, ".pawl"), schema),
    ...variableLayers(env),
  ];
}

function fileLayer(origin: ConfigLayer["origin"], dir: string, keys: z.ZodType<Config>): ConfigLayer[] {
  const source = join(dir, "config.json");
  const text = readTextIfPresent(source);
  return text === undefined
    ? []
    : [{ origin, source, config: checkSettings(keys, parseSettings(source, text, "JSON")) }];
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
