import { randomUUID } from "node:crypto";
import { formatDuration, SECOND } from "../../../core/duration.ts";
import { clip, oneLine } from "../../../core/text.ts";
import type { PlanStepState } from "../../../core/trace.ts";
import { type AgentState, type ReactOutcome, react } from "../react.ts";
import type { PlanReceiver } from "../tools/plan.ts";
import { type Plan, type PlanStep, pendingSteps } from "./plan.ts";
import { closingPrompt, failureReport, replanPrompt, stepPrompt } from "./prompts.ts";

const TRIES = 2;
const REPLANS = 3;

interface StepFailure {
  reason: string;
  /** No retry can make up for it. */
  final?: boolean;
}

/** Carries a plan out, or on from where it was last saved. Pawl, not the model, decides whether a step is done. */
export class PlanExecutor {
  constructor(
    private readonly agent: AgentState,
    private readonly plan: Plan,
    private readonly planReceiver: PlanReceiver,
    private readonly budget: { iterations: number; timeoutMs: number },
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<ReactOutcome> {
    const { plan, agent } = this;
    this.announce();
    for (;;) {
      const step = plan.steps.find(({ state }) => state !== "done" && state !== "skipped");
      if (!step) break;
      if (step.failures.length < TRIES) await this.attempt(step);
      else if (!(await this.replan(step))) this.mark(step, "skipped");
    }
    const skipped = plan.steps.filter(({ state }) => state === "skipped");
    const failures = failureReport(skipped, await this.droppedChecksThatFail());
    agent.conversation.say(closingPrompt(skipped));
    const outcome = await react(agent, { iterations: this.budget.iterations, signal: this.signal });
    if (failures) agent.emit({ type: "text", text: failures });
    agent.conversation.savePlan(undefined);
    if (outcome.kind !== "answered" || !failures) return outcome;
    return { kind: "answered", text: `${outcome.text}\n\n${failures}`, unmet: "a step of its plan is not done" };
  }

  announce(): void {
    this.agent.conversation.savePlan(this.plan);
    for (const step of this.plan.steps) this.show(step);
  }

  private async attempt(step: PlanStep): Promise<void> {
    this.mark(step, "running");
    this.agent.conversation.say(stepPrompt(this.plan, step));
    const failure = await this.workAndVerify(step);
    if (failure) step.failures.push(failure.reason);
    this.mark(step, !failure ? "done" : failure.final ? "skipped" : "failed");
  }

  private async workAndVerify({ check }: PlanStep): Promise<StepFailure | undefined> {
    const deniedBefore = this.agent.toolbox.denied;
    const outcome = await this.withinBudget();
    if (outcome.kind === "gave-up") return { reason: outcome.reason };
    if (check) return this.check(check);
    const { denied } = this.agent.toolbox;
    const last = denied === deniedBefore ? undefined : denied.at(-1);
    return last ? { reason: `\`${oneLine(last)}\` was not allowed, and it has no check`, final: true } : undefined;
  }

  /** The check is a `bash` call like the model's own, so the same permissions and sandbox apply. */
  private async check(check: string): Promise<StepFailure | undefined> {
    const input = JSON.stringify({ command: check, timeout: this.budget.timeoutMs / SECOND });
    const call = { id: `check-${randomUUID()}`, name: "bash", input };
    const [result] = await this.agent.toolbox.run([call], this.signal, this.agent.emit);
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

  private async replan(step: PlanStep): Promise<boolean> {
    const { plan } = this;
    if (plan.replans >= REPLANS) return false;
    this.agent.conversation.say(replanPrompt(plan, step));
    const { steps } = await this.planReceiver.expect((arrived) => this.withinBudget(arrived));
    if (!steps) return false;
    plan.replans++;
    if (step.check) plan.replacedChecks = [...(plan.replacedChecks ?? []), step.check];
    plan.steps = [...plan.steps.slice(0, plan.steps.indexOf(step)), ...pendingSteps(steps)];
    this.announce();
    return true;
  }

  private async withinBudget(pause?: () => boolean): Promise<ReactOutcome> {
    const { iterations, timeoutMs } = this.budget;
    const timeUp = AbortSignal.timeout(timeoutMs);
    try {
      return await react(this.agent, { iterations, signal: AbortSignal.any([this.signal, timeUp]), pause });
    } catch (error) {
      if (this.signal.aborted || !timeUp.aborted) throw error;
      this.agent.emit({ type: "text-void" });
      return { kind: "gave-up", reason: `it used up its budget of ${formatDuration(timeoutMs)}` };
    }
  }

  private mark(step: PlanStep, state: PlanStepState): void {
    step.state = state;
    this.agent.conversation.savePlan(this.plan);
    this.show(step);
  }

  private show(step: PlanStep): void {
    const { steps } = this.plan;
    this.agent.emit({
      type: "plan-step",
      index: steps.indexOf(step) + 1,
      total: steps.length,
      name: step.name,
      state: step.state,
    });
  }
}
