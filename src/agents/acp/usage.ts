import type { PromptResponse } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import type { TraceEvent } from "../../core/trace.ts";
import { configuredPrices, estimatePrice, type Tokens } from "../../models/prices.ts";
import { serialQueue } from "../../platform/serial-queue.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { usageEvent } from "../usage.ts";
import type { AcpProgram } from "./programs.ts";
import type { UpdateReader } from "./updates.ts";

/** Gemini names the models that it chose. */
const Meta = z.object({ quota: z.object({ model_usage: z.array(z.object({ model: z.string() })) }) });

/** Reports what a turn uses: request by request where a monitor tells of them, and else at the turn's end. */
export class UsageCounter {
  private counted = false;
  private readonly warned = new Set<string>();
  private readonly serially = serialQueue();

  constructor(
    private readonly acp: AcpProgram,
    private readonly workspace: Workspace,
    private readonly emit: (event: TraceEvent) => void,
  ) {}

  /** One request. `cost` is in USD, and null if it is unknown. */
  count(tokens: Tokens, cost: () => Promise<number | null> | number | null, extraUsage = false): void {
    this.counted = true;
    void this.serially(async () => {
      this.emit({ ...usageEvent(tokens, await cost()), ...(extraUsage && { extraUsage }) });
    });
  }

  /** Once a turn, however many requests it concerns. */
  warn(text: string): void {
    if (!this.warned.has(text)) this.emit({ type: "notice", text, warning: true });
    this.warned.add(text);
  }

  /** At the config's prices or else the list's. */
  async estimate(model: string | undefined, tokens: Tokens, requests = 1): Promise<number | null> {
    const prices = model ? configuredPrices(this.workspace, model) : undefined;
    const costUsd = model ? await estimatePrice(model, tokens, requests, { prices }) : null;
    if (costUsd === null)
      this.warn(`The cost of ${this.acp.program}'s turn is unknown, so --max-cost cannot count it.`);
    return costUsd;
  }

  /** If no request was counted, the protocol's totals are: the program's own figure, or else its tokens' price. */
  async finish(reply: PromptResponse | undefined, updates: UpdateReader, named: string | undefined): Promise<void> {
    const usage = reply?.usage;
    if (!this.counted && (usage || updates.costUsd !== undefined)) {
      if (this.acp.unmonitored) this.warn(`${this.acp.unmonitored} Update it: ${this.acp.install}`);
      const outputTokens = (usage?.outputTokens ?? 0) + (usage?.thoughtTokens ?? 0);
      // Only some count cached tokens as input, but all count them in the total.
      const inputTokens = Math.max(usage?.inputTokens ?? 0, (usage?.totalTokens ?? 0) - outputTokens);
      const tokens = { inputTokens, cachedTokens: usage?.cachedReadTokens ?? 0, outputTokens };
      const model = named ?? Meta.safeParse(reply?._meta).data?.quota.model_usage.at(-1)?.model;
      const priced = this.acp.partialUsage ? undefined : model;
      this.count(tokens, () => updates.costUsd ?? this.estimate(priced, tokens, updates.requests || 1));
    }
    await this.serially(async () => {});
  }
}
