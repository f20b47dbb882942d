import { UsageError } from "../core/errors.ts";
import { memoize } from "../core/memoize.ts";
import { didYouMean } from "../core/suggest.ts";
import { isSubscription, SUBSCRIPTIONS } from "../models/providers.ts";
import type { Agent, AnswerRequest } from "./agent.ts";

type Load = (model: string | undefined) => Promise<Omit<Agent, "name">>;

/** An adapter is loaded on first use, so that naming an agent costs nothing at start-up. */
const ADAPTERS = new Map<string, Load>([
  ["claude-code", async (model) => (await import("./claude-code/adapter.ts")).claudeCode(model)],
  ["codex", async (model) => (await import("./codex/adapter.ts")).codex(model)],
  ["gemini", overAcp("gemini")],
  ["opencode", overAcp("opencode")],
  ["copilot", overAcp("copilot")],
  ["pawl", async (model) => (await import("./builtin/adapter.ts")).builtinAgent(model)],
]);

function overAcp(name: "gemini" | "opencode" | "copilot"): Load {
  return async (model) => (await import("./acp/adapter.ts")).acpAgent(name, model);
}

/** The adapters that have `answer`, which callers must know before any is loaded. */
const ANSWERING = new Set(["claude-code", "codex"]);

export const AGENT_NAMES = [...ADAPTERS.keys()];
export const DEFAULT_AGENT = "claude-code";

/** Whether it is one of the agent programs, which can take any role. A command or a caller's agent only makes attempts. */
export function isProgram({ name, isCallers }: Agent): boolean {
  return !isCallers && ADAPTERS.has(name.replace(/:.*/, ""));
}

/** `spec` is `name`, `name:model` or `name:provider/model`. */
export function createAgent(spec: string): Agent {
  const [typed = "", ...rest] = spec.split(":");
  const name = typed.trim().toLowerCase();
  const model = rest.length > 0 ? rest.join(":").trim() : undefined;
  const [, provider = "", ownModel = ""] = /^([^/]*)\/?(.*)$/.exec(model ?? "") ?? [];
  const served = name === "pawl" && subscriptionAgent(provider, ownModel);
  if (served) return served;
  const load = ADAPTERS.get(name);
  if (!load) {
    throw new UsageError(`agent "${typed}" is not one of ${AGENT_NAMES.join(", ")}.${didYouMean(name, AGENT_NAMES)}`);
  }
  if (model !== undefined && !/^\w\S*(?<!\/)$/.test(model)) {
    throw new UsageError(`agent "${spec}" names no model. Write "${name}" or "${name}:provider/model".`);
  }
  const loaded = memoize(() => load(model));
  async function* answer(question: AnswerRequest) {
    yield* (await loaded()).answer?.(question) ?? [];
  }
  return {
    name: model ? `${name}:${model}` : name,
    check: async (env, workspace) => (await loaded()).check(env, workspace),
    async *run(turn) {
      yield* (await loaded()).run(turn);
    },
    answer: ANSWERING.has(name) ? answer : undefined,
  };
}

export const SUBSCRIPTION_PROVIDERS = Object.keys(SUBSCRIPTIONS).filter(isSubscription);

/** The owner's program that serves a subscription provider. Undefined for a provider that Pawl calls itself. */
export function subscriptionAgent(provider: string | undefined, model: string | undefined): Agent | undefined {
  const name = provider?.trim().toLowerCase() ?? "";
  if (!isSubscription(name)) return undefined;
  return createAgent(SUBSCRIPTIONS[name].agent + (model ? `:${model}` : ""));
}
