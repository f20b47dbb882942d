import { randomUUID } from "node:crypto";
import { formatDuration, SECOND } from "../../../core/duration.ts";
import { clip, oneLine } from "../../../core/text.ts";
import type { PlanStepState } from "../../../core/trace.ts";
import { type Mind, type Outcome, react } from "../react.ts";
import type { PlanInbox } from "../tools/plan.ts";
import { type Plan, pendingSteps, type Step } from "./plan.ts";
import { admission, closingPrompt, replanPrompt, stepPrompt } from "./prompts.ts";

const TRIES = 2;
const REPLANS = 3;

export interface StepBudget {
  iterations: number;
  timeoutMs: number;
}

interface Failure {
  reason: string;
  /** No retry can make up for it. */
  final?: boolean;
}

/** Carries a plan out, or on from its last checkpoint. Pawl, not the model, decides whether a step is done. */
export class PlanExecutor {
  constructor(
    private readonly mind: Mind,
    private readonly plan: Plan,
    private readonly inbox: PlanInbox,
    private readonly budget: StepBudget,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<Outcome> {
    const { plan, mind } = this;
    this.announce();
    for (;;) {
      const step = plan.steps.find(({ state }) => state !== "done" && state !== "skipped");
      if (!step) break;
      if (step.failures.length < TRIES) await this.attempt(step);
      else if (!(await this.replan(step))) this.mark(step, "skipped");
    }
    const skipped = plan.steps.filter(({ state }) => state === "skipped");
    const admitted = admission(skipped, await this.droppedChecksThatFail());
    mind.conversation.say(closingPrompt(skipped));
    const outcome = await react(mind, { iterations: this.budget.iterations, signal: this.signal });
    if (admitted) mind.emit({ type: "text", text: admitted });
    mind.conversation.checkpoint(undefined);
    if (outcome.kind !== "answered" || !admitted) return outcome;
    return { kind: "answered", text: `${outcome.text}\n\n${admitted}` };
  }

  announce(): void {
    this.mind.conversation.checkpoint(this.plan);
    for (const step of this.plan.steps) this.show(step);
  }

  private async attempt(step: Step): Promise<void> {
    this.mark(step, "running");
    this.mind.conversation.say(stepPrompt(this.plan, step));
    const failure = await this.workAndVerify(step);
    if (failure) step.failures.push(failure.reason);
    this.mark(step, !failure ? "done" : failure.final ? "skipped" : "failed");
  }

  private async workAndVerify({ check }: Step): Promise<Failure | undefined> {
    const deniedBefore = this.mind.toolbox.denied;
    const outcome = await this.withinBudget();
    if (outcome.kind === "gave-up") return { reason: outcome.reason };
    if (check) return this.check(check);
    const { denied } = this.mind.toolbox;
    const last = denied === deniedBefore ? undefined : denied.at(-1);
    return last ? { reason: `\`${oneLine(last)}\` was not allowed, and it has no check`, final: true } : undefined;
  }

  /** The check is a `bash` call like the model's own, so the same permissions and sandbox apply. */
  private async check(check: string): Promise<Failure | undefined> {
    const input = JSON.stringify({ command: check, timeout: this.budget.timeoutMs / SECOND });
    const call = { id: `check-${randomUUID()}`, name: "bash", input };
    const [result] = await this.mind.toolbox.run([call], this.signal, this.mind.emit);
    this.signal.throwIfAborted();
    if (!result?.failed) return undefined;
    if (result.denied)
      return { reason: `its check \`${oneLine(check)}\` was not allowed, so it is unproven`, final: true };
    return { reason: `its check \`${oneLine(check)}\` failed\n${clip(result.output, 4000, 0.3)}` };
  }

  /** A model could otherwise finish any plan by replacing the check that it cannot pass. */
  private async droppedChecksThatFail(): Promise<string[]> {
    const { steps, replacedChecks } = this.plan;
    const failing: string[] = [];
    for (const check of new Set(replacedChecks)) {
      if (!steps.some((step) => step.check === check) && (await this.check(check))) failing.push(check);
    }
    return failing;
  }

  private async replan(step: Step): Promise<boolean> {
    const { plan } = this;
    if (plan.replans >= REPLANS) return false;
    this.mind.conversation.say(replanPrompt(plan, step));
    const { steps } = await this.inbox.expect((arrived) => this.withinBudget(arrived));
    if (!steps) return false;
    plan.replans++;
    if (step.check) plan.replacedChecks = [...(plan.replacedChecks ?? []), step.check];
    plan.steps = [...plan.steps.slice(0, plan.steps.indexOf(step)), ...pendingSteps(steps)];
    this.announce();
    return true;
  }

  private async withinBudget(pause?: () => boolean): Promise<Outcome> {
    const { iterations, timeoutMs } = this.budget;
    const timeUp = AbortSignal.timeout(timeoutMs);
    try {
      return await react(this.mind, { iterations, signal: AbortSignal.any([this.signal, timeUp]), pause });
    } catch (error) {
      if (this.signal.aborted || !timeUp.aborted) throw error;
      this.mind.emit({ type: "text-void" });
      return { kind: "gave-up", reason: `it used up its budget of ${formatDuration(timeoutMs)}` };
    }
  }

  private mark(step: Step, state: PlanStepState): void {
    step.state = state;
    this.mind.conversation.checkpoint(this.plan);
    this.show(step);
  }

  private show(step: Step): void {
    const { steps } = this.plan;
    this.mind.emit({
      type: "plan-step",
      index: steps.indexOf(step) + 1,
      total: steps.length,
      name: step.name,
      state: step.state,
    });
  }
}
