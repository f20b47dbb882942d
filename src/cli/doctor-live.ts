import type { Agent, Billing } from "../agents/agent.ts";
import { AGENT_NAMES, createAgent } from "../agents/registry.ts";
import { formatDuration, MINUTE } from "../core/duration.ts";
import { messageOf, PawlError } from "../core/errors.ts";
import { formatCost } from "../core/text.ts";
import { addCost, describeEnding, type TraceEvent } from "../core/trace.ts";
import { createModel } from "../models/client.ts";
import { complete, type Message } from "../models/model.ts";
import { isLocalOllama } from "../models/ollama.ts";
import { estimatePrice } from "../models/prices.ts";
import { PROVIDER_NAMES } from "../models/providers.ts";
import { hasModel, selectEndpoint } from "../models/select.ts";
import { type Endpoint, readModelSettings } from "../models/settings.ts";
import { loadConfig, type ProviderName } from "../platform/config.ts";
import { withTempDir } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";

/** One real call that `pawl doctor --live` would make. */
export interface LiveCall {
  name: string;
  /** What it may cost, in words. */
  price: string;
  /** Says what worked, or throws the cause and its cure. */
  make(signal: AbortSignal, spend: (usd: number | null) => void): Promise<string>;
}

const TIME_LIMIT = 2 * MINUTE;
/** Generous for two short requests with some reasoning. */
const PROVIDER_TOKENS = { inputTokens: 2000, cachedTokens: 0, outputTokens: 1000 };
/** An agent's own instructions and tools take 10,000 to 20,000 tokens of each request. */
const AGENT_USD = 0.5;

/** A call for each provider that has a key, a section in the config or is selected, and for each agent that is ready. */
export async function liveCalls(workspace: Workspace): Promise<LiveCall[]> {
  const selected = hasModel(workspace) ? readModelSettings(workspace).provider : undefined;
  const sections = loadConfig(workspace).providers ?? {};
  const providers = PROVIDER_NAMES.filter(
    (provider) => provider === selected || sections[provider] || readModelSettings(workspace, { provider }).key,
  );
  const agents = AGENT_NAMES.filter((name) => name !== "pawl").map(async (name) => {
    const agent = createAgent(name);
    const readiness = await agent.check(workspace.env, workspace);
    return readiness.ready ? [agentCall(agent, readiness.billing, workspace)] : [];
  });
  return (await Promise.all([...providers.map((provider) => providerCall(provider, workspace)), ...agents])).flat();
}

export async function makeCall({ name, make }: LiveCall, interrupt: AbortSignal) {
  const limit = AbortSignal.timeout(TIME_LIMIT);
  const spent: { costUsd: number | null } = { costUsd: null };
  const outcome = await make(AbortSignal.any([interrupt, limit]), (usd) => {
    spent.costUsd = addCost(spent.costUsd, usd);
  }).then(
    (detail) => ({ ok: true, detail: `${detail}; cost ${formatCost(spent.costUsd)}` }),
    (error) => ({
      ok: false,
      detail: limit.aborted ? `no answer within ${formatDuration(TIME_LIMIT)}` : messageOf(error),
    }),
  );
  return { name: `live ${name}`, required: false, ...outcome, ...spent };
}

async function providerCall(provider: ProviderName, workspace: Workspace): Promise<LiveCall> {
  try {
    const endpoint = { ...selectEndpoint(workspace, { provider }), retries: 1 };
    const isFree = isLocalOllama(endpoint) && !endpoint.prices;
    const usd = isFree ? 0 : await estimatePrice(endpoint.id, PROVIDER_TOKENS, 1, endpoint);
    const price = usd === null ? "about 3,000 tokens, at no known price" : `about ${formatCost(usd)} at most`;
    return { name: `${provider}/${endpoint.id}`, price, make: (...call) => toolRound(endpoint, ...call) };
  } catch (error) {
    if (!(error instanceof PawlError)) throw error;
    return { name: provider, price: "nothing, since it is not set up", make: () => Promise.reject(error) };
  }
}

/** The second request is the one that fails where reasoning must be sent back. */
async function toolRound(endpoint: Endpoint, ...[signal, spend]: Parameters<LiveCall["make"]>): Promise<string> {
  const model = createModel(endpoint);
  const messages: Message[] = [
    { role: "user", content: [{ type: "text", text: "Call ping, then say what it gave." }] },
  ];
  const inputSchema = { type: "object", properties: { note: { type: "string" } } } as const;
  const tools = [{ type: "function", name: "ping", description: "Checks the connection.", inputSchema } as const];
  const request = { system: "Be brief.", messages, tools, maxOutputTokens: 1000, cache: true };
  const ask = () => complete(model, request, signal, ({ costUsd }) => spend(costUsd));

  const first = await ask();
  if (first.calls.length === 0) throw new PawlError("it answers, but called no tool. Choose a model that can.");
  const output = { type: "text", value: "pong" } as const;
  const results = first.calls.map(
    ({ id, name }) => ({ type: "tool-result", toolCallId: id, toolName: name, output }) as const,
  );
  messages.push(first.message, { role: "tool", content: results });
  const second = await ask();

  const window = (await model.contextWindow()).toLocaleString("en");
  const unpriced = second.usage.costUsd === null && (await model.missingPrice?.());
  return `a tool round works, with a window of ${window} tokens${unpriced ? ` (${unpriced})` : ""}`;
}

function agentCall(agent: Agent, billing: Billing, workspace: Workspace): LiveCall {
  const { env } = workspace;
  return {
    name: agent.name,
    price:
      billing.kind === "subscription"
        ? `one short turn, ${billing.description}`
        : `about ${formatCost(AGENT_USD)} at most`,
    async make(signal, spend) {
      const prompt = "Run the shell command `echo pong`, then say what it printed. Do nothing else.";
      const events: TraceEvent[] = [];
      await withTempDir("live", async (cwd) => {
        const turn = { prompt, cwd, env, signal, workspace, readable: [], sandbox: true, maxCostUsd: AGENT_USD };
        for await (const event of agent.run(turn)) {
          events.push(event);
          if (event.type === "usage") spend(event.costUsd);
        }
      });
      return judgeTurn(events);
    },
  };
}

function judgeTurn(events: TraceEvent[]): string {
  const last = events.at(-1);
  if (last?.type === "end" && last.ending.reason !== "completed")
    throw new PawlError(`it ${describeEnding(last.ending)}`);
  const results = events.filter((event) => event.type === "tool-result");
  if (results.every(({ failed }) => failed)) {
    throw new PawlError(
      `it answers, but ${results[0] ? `its command failed: ${results[0].output}` : "ran no command"}`,
    );
  }
  const warnings = events.flatMap((event) => (event.type === "notice" && event.warning ? ` (${event.text})` : []));
  return `a turn with a command works${warnings.join("")}`;
}
