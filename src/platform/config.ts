import { join } from "node:path";
import type { z } from "zod";
import { DURATION_HINT, parseDuration } from "../core/duration.ts";
import { MODES } from "../core/permission.ts";
import { type Env, pawlHome, userHome } from "./paths.ts";
import { checkSettings, choice, parseSettings, scalar, section, words, yesOrNo } from "./settings.ts";
import { readTextIfPresent } from "./text-file.ts";
import type { Workspace } from "./workspace.ts";

const folder = words("the path of a folder").optional();
const experimentKeys = { plan_directory: folder, tui: yesOrNo.optional() };
const planKeys = { plan_directory: folder };
const duration = scalar(DURATION_HINT, parseDuration).optional();
const wholeNumber = (least: number) =>
  scalar(`a whole number, ${least} or more`, (text) =>
    /^\d+$/.test(text) && Number(text) >= least ? Number(text) : undefined,
  ).optional();

// Names and addresses are checked when a model is selected, so that a wrong one stops no command that needs none.
const modelKeys = {
  model: words("the name of a model").optional(),
  baseUrl: words("an address").optional(),
  contextWindow: wholeNumber(1000),
};
const provider = section({ ...modelKeys, apiKey: words("a key").optional() }).optional();
const providers = {
  anthropic: provider,
  openai: provider,
  groq: provider,
  together: provider,
  mistral: provider,
  ollama: provider,
  "openai-compatible": provider,
};
export type ProviderName = keyof typeof providers;

// No key has a default here, since a layer that is silent must not override the one below.
const schema = section({
  $schema: words("an address").optional(),
  experiment: section(experimentKeys).optional(),
  plan: section(planKeys).optional(),
  provider: words("the name of a provider").optional(),
  ...modelKeys,
  providers: section(providers).optional(),
  connectTimeout: duration,
  modelTimeout: duration,
  modelRetries: wholeNumber(0),
  permissionMode: choice(MODES).optional(),
  maxIterations: wholeNumber(1),
  planner: section({ threshold: wholeNumber(0), stepIterations: wholeNumber(1), stepTimeout: duration }).optional(),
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
  ACECLAW_PROVIDER: ["provider"],
  PAWL_PROVIDER: ["provider"],
  PAWL_MODEL: ["model"],
  PAWL_BASE_URL: ["baseUrl"],
  PAWL_CONTEXT_WINDOW: ["contextWindow"],
  PAWL_CONNECT_TIMEOUT: ["connectTimeout"],
  PAWL_MODEL_TIMEOUT: ["modelTimeout"],
  PAWL_PERMISSION_MODE: ["permissionMode"],
  PAWL_MODEL_RETRIES: ["modelRetries"],
};

export type Config = z.output<typeof schema>;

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
export function configLayers({ root, env }: Workspace): ConfigLayer[] {
  return [
    ...fileLayer("user", join(userHome(env), ".poe-code"), poeCodeSchema),
    ...fileLayer("user", pawlHome(env), schema),
    ...fileLayer("repository", join(root, ".poe-code"), poeCodeSchema),
    ...fileLayer("repository", join(root, ".pawl"), schema).map((layer) =>
      // In the home folder, the repository's file is the user's own.
      layer.source === join(pawlHome(env), "config.json") ? layer : untrusted(layer),
    ),
    ...variableLayers(env),
  ];
}

/** What the user should be told once about their config. */
export function configWarnings(workspace: Workspace): string[] {
  return configLayers(workspace).flatMap(({ source, ignored = [] }) =>
    ignored.length === 0
      ? []
      : `${source}: ignoring ${ignored.join(", ")}. A repository cannot set a base URL or a key until you trust it ` +
        `with \`pawl trust\`. Your own belong in ${join(pawlHome(workspace.env), "config.json")}.`,
  );
}

/** The one place that says what a repository may not set: anything that could send a key or the code elsewhere. */
function untrusted(layer: ConfigLayer): ConfigLayer {
  const ignored: string[] = [];
  const drop = <Key extends string>(keys: Partial<Record<Key, unknown>> | undefined, key: Key, prefix = "") => {
    if (keys?.[key] === undefined) return;
    delete keys[key];
    ignored.push(prefix + key);
  };
  const config = structuredClone(layer.config);
  drop(config, "baseUrl");
  drop(config, "permissionMode");
  for (const [name, keys] of Object.entries(config.providers ?? {})) {
    drop(keys, "baseUrl", `providers.${name}.`);
    drop(keys, "apiKey", `providers.${name}.`);
  }
  return { ...layer, config, ignored };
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
