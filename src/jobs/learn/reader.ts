import { createAgent, subscriptionAgent } from "../../agents/registry.ts";
import type { Program } from "../../agents/saved-conversations.ts";
import { formatDuration } from "../../core/duration.ts";
import { PawlError, UsageError } from "../../core/errors.ts";
import { formatCost } from "../../core/text.ts";
import type { Learned } from "../../learning/learner.ts";
import { agentReflector } from "../../learning/reflection/agent-reflector.ts";
import { modelReflector } from "../../learning/reflection/model-reflector.ts";
import type { Question, Reflector } from "../../learning/reflection/reflector.ts";
import { createModel } from "../../models/client.ts";
import { estimatePrice } from "../../models/prices.ts";
import { hasModel, selectEndpoint } from "../../models/select.ts";
import { selectedSubscription } from "../../models/settings.ts";
import type { Workspace } from "../../platform/workspace.ts";

const BYTES_PER_TOKEN = 3;
const REPLY_TOKENS = 500;

export function estimateTokens(questions: Question[]): number {
  const bytes = questions.reduce((sum, { system, prompt }) => sum + Buffer.byteLength(system + prompt), 0);
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** A model that Pawl can call or else, so that a subscription is enough, one of the programs themselves. */
export async function chooseReader(workspace: Workspace, model: string | undefined, programs: Program[]) {
  if (model || hasModel(workspace)) {
    const endpoint = selectEndpoint(workspace, { model });
    const price = async (inputTokens: number, requests: number) => {
      const tokens = { inputTokens, cachedTokens: 0, outputTokens: requests * REPLY_TOKENS };
      const usd = await estimatePrice(endpoint.id, tokens, requests, endpoint);
      return usd === null ? "unknown, since this model has no listed price" : `about ${formatCost(usd)}`;
    };
    const name = `${endpoint.provider}/${endpoint.id} at ${new URL(endpoint.baseUrl).host}`;
    return { reflector: modelReflector(createModel(endpoint)), name, price };
  }
  const selected = subscriptionAgent(selectedSubscription(workspace), undefined);
  for (const agent of selected ? [selected] : programs.map(createAgent)) {
    const readiness = await agent.check(workspace.env, workspace);
    if (!readiness.ready) continue;
    const { billing } = readiness;
    const reflector = agentReflector([{ agent, billing }], workspace.env);
    if (reflector) return { reflector, name: agent.name, price: async () => `paid ${billing.description}` };
  }
  throw new UsageError("There is no model to read them. Set an API key, give --model, or log in to claude or codex.");
}

export async function replyOf(
  reflector: Reflector,
  question: Question,
  signal: AbortSignal,
  spend: (cost: Learned) => void,
) {
  const limit = AbortSignal.timeout(reflector.timeoutMs);
  const answer = await reflector.ask(question, undefined, AbortSignal.any([signal, limit]), spend).catch((error) => {
    if (!limit.aborted) throw error;
    return { kind: "failed", problem: `No answer within ${formatDuration(reflector.timeoutMs)}.` } as const;
  });
  if (answer.kind === "reply") return answer.text;
  throw new PawlError(`${answer.problem}\nRun pawl learn again to read the rest.`);
}
