import { z } from "zod";
import { oneLine } from "../../core/text.ts";
import type { Ending } from "../../core/trace.ts";
import { extraUsageEnding, tokenCount } from "../usage.ts";
import type { Monitor, MonitoredTurn } from "./monitor.ts";

/** An AI credit is a cent, and Copilot counts in billionths of one. */
const NANO_CREDITS_PER_USD = 1e11;

const Quota = z.object({
  isUnlimitedEntitlement: z.boolean(),
  overageAllowedWithExhaustedQuota: z.boolean(),
  remainingPercentage: z.number(),
  resetDate: z.string().optional(),
});
const WithQuota = z.object({
  quotaSnapshots: z
    .object({ premium_models: Quota.optional(), premium_interactions: Quota.optional() })
    .transform((quotas) => quotas.premium_models ?? quotas.premium_interactions)
    .optional()
    .catch(undefined),
});

const Request = WithQuota.extend({
  model: z.string(),
  inputTokens: tokenCount,
  outputTokens: tokenCount,
  cacheReadTokens: tokenCount,
  cacheWriteTokens: tokenCount,
  /** The model's multiplier, on plans that count requests. */
  cost: z.number().optional(),
  isByok: z.boolean().optional(),
  copilotUsage: z.object({ totalNanoAiu: z.number() }).optional().catch(undefined),
});
const Failure = z.object({ message: z.string(), errorCode: z.string().optional(), statusCode: z.number().optional() });

/** From `schemas/session-events.schema.json` in Copilot's package. */
const Event = z.discriminatedUnion("type", [
  z.object({ type: z.literal("assistant.usage"), data: Request }),
  z.object({ type: z.literal("model.call_failure"), data: WithQuota }),
  z.object({ type: z.literal("session.error"), data: Failure }),
]);

const SHARED_CREDITS =
  "copilot does not say how much of your organisation's credits is left, so all that it uses counts toward --max-cost.";

/** Copilot passes on its own session events to a client that names them. Its `--max-ai-credits` has no effect over ACP. */
export class CopilotMonitor implements Monitor {
  readonly capabilities = { "github.com/copilot": { events: Event.options.map(({ shape }) => shape.type.value) } };
  failure: Ending | undefined;
  private quota: z.infer<typeof Quota> | undefined;

  constructor(private readonly session: MonitoredTurn) {}

  read(params: unknown): void {
    const event = Event.safeParse(params).data;
    if (!event) return;
    if (event.type === "session.error") this.failure = this.endingOf(event.data);
    else this.quota = event.data.quotaSnapshots ?? this.quota;
    if (event.type === "assistant.usage") this.count(event.data);
  }

  private count(request: z.infer<typeof Request>): void {
    const { usage, config, stop } = this.session;
    const { model, inputTokens, outputTokens, cacheReadTokens: cachedTokens, cacheWriteTokens, isByok } = request;
    const tokens = { inputTokens, cachedTokens, cacheWriteTokens, outputTokens };
    const credits = request.copilotUsage?.totalNanoAiu;
    const cost = () => (credits === undefined ? usage.estimate(model, tokens) : credits / NANO_CREDITS_PER_USD);
    // A free model, or one behind the user's own key, draws on no allowance.
    const quota = isByok || (credits ?? request.cost) === 0 ? undefined : this.quota;
    const shared = quota?.isUnlimitedEntitlement === true;
    const usedUp = !shared && quota?.overageAllowedWithExhaustedQuota === true && quota.remainingPercentage <= 0;
    usage.count(tokens, cost, isByok || shared || usedUp);
    if (shared) usage.warn(SHARED_CREDITS);
    if (usedUp && !config.extraUsage) stop(extraUsageEnding(this.resetsAt()));
  }

  private endingOf({ message: text, errorCode, statusCode }: z.infer<typeof Failure>): Ending {
    const message = oneLine(text, 400);
    switch (errorCode) {
      case "quota_exceeded":
      case "additional_spend_limit_reached":
        return { reason: "usage-limit", message, resetsAt: this.resetsAt() };
      case "session_quota_exceeded":
        return { reason: "failed", message }; // The next turn is a new session.
      case "billing_not_configured":
        return { reason: "unavailable", message }; // It says where to choose a licence.
      default:
        return this.session.classify(text, statusCode);
    }
  }

  /** Allowances are renewed on the first of the month, UTC. */
  private resetsAt(): number {
    const now = new Date();
    return Date.parse(this.quota?.resetDate ?? "") || Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1);
  }
}
