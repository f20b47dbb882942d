import { readChoices } from "../models/choices.ts";
import { DEFAULT_PROVIDER, PROVIDERS } from "../models/providers.ts";
import { isSubscription } from "../models/subscriptions.ts";
import { loadConfig } from "../platform/config.ts";
import { type Env, pawlHome } from "../platform/paths.ts";
import { workspaceOf } from "../platform/workspace.ts";
import { daemonDir } from "./address.ts";
import type { Health } from "./protocol.ts";

/** What a client gets that names no provider, going by the user's config. Throws for a provider that is unknown. */
export function fallbackModel(env: Env, wanted: string | undefined): Pick<Health, "provider" | "model"> {
  // Nothing else of the daemon's environment reaches a chat.
  const workspace = workspaceOf(daemonDir(env), { HOME: env.HOME, PAWL_HOME: pawlHome(env) });
  const named = (wanted ?? loadConfig(workspace).provider)?.trim().toLowerCase();
  if (named && isSubscription(named)) return { provider: named, model: null };
  const { provider, model } = readChoices(workspace, { provider: named });
  return { provider, model: model ?? PROVIDERS[provider].defaultModel ?? null };
}

/** A config that was broken since the start must not keep `status` or `stop` from working. */
export function fallbackModelOrName(env: Env, wanted: string | undefined): Pick<Health, "provider" | "model"> {
  try {
    return fallbackModel(env, wanted);
  } catch {
    return { provider: wanted ?? DEFAULT_PROVIDER, model: null };
  }
}
