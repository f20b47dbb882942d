import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Remind, Role, Turn } from "../agents/agent.ts";
import { LessonsOnDemand } from "../agents/builtin/lessons-on-demand.ts";
import type { ReadyAgent } from "../agents/pool.ts";
import { type TurnOptions, type TurnOutcome, takeTurn } from "../agents/take-turn.ts";
import { Artifacts } from "../checkouts/artifacts.ts";
import { Checkout, type CheckoutSource } from "../checkouts/checkout.ts";
import type { Budget, JudgeContext } from "../checkouts/judge-context.ts";
import { PawlError } from "../core/errors.ts";
import { memoize } from "../core/memoize.ts";
import type { Reporter } from "../core/reporter.ts";
import { compareAtSizes } from "../measure/sizes.ts";
import { withholding } from "../memory/agent-access.ts";
import type { Secrets } from "../platform/secrets.ts";
import type { Workspace } from "../platform/workspace.ts";
import { createEvaluator, type Evaluator } from "./evaluator.ts";
import type { Job } from "./job.ts";
import { Scheduler } from "./scheduler.ts";
import { installTools, type ToolSettings } from "./turn/tools.ts";

/** What an agent is to do in one attempt. It is plain JSON, so that it can be sent to a worker. */
export interface TurnRequest {
  n: number;
  /** Default: an attempt. */
  role?: Role;
  prompt: string;
  goal?: string;
  conversation?: Turn["conversation"];
  /** Set on a turn that mends the agent's commits: their tip, which its checkout holds. */
  mends?: string;
  /** The ids of the lessons that the agent must not be able to look up. */
  withheld: string[];
  /** Set if not all lessons fit in the prompt: the ids of those that the agent need not be reminded of. */
  knownLessons?: string[];
  timeoutMs: number;
  sandbox: boolean;
}

export interface TurnPlace extends Omit<TurnOptions, "timeoutMs" | "billing" | "secrets"> {
  slot: number;
  /** The folder of the history files that the prompt names. */
  historyDir: string;
  /** What the agent's tools work from. It has them if there is a metric. */
  tools?: Pick<ToolSettings, "criteria" | "base" | "profile">;
  signal: AbortSignal;
}

export type RunContext = Budget & Pick<JudgeContext, "signal" | "deadline" | "state" | "report">;

/** One run's work on one machine: a checkout for each agent, and two for measuring. Each worker has one too. */
export class RunHost {
  readonly checkout = memoize((slot: number) => new Checkout(this.source, `agent-${slot}`));

  constructor(
    private readonly source: CheckoutSource,
    private readonly workspace: Workspace,
    readonly scheduler = new Scheduler(),
  ) {}

  /** The slot's checkout must have been prepared for the agent. */
  async takeTurn({ agent, billing }: ReadyAgent, request: TurnRequest, place: TurnPlace): Promise<TurnOutcome> {
    const { n, prompt, goal, conversation, withheld, timeoutMs, sandbox } = request;
    const lessons = new LessonsOnDemand(this.workspace, () => {});
    const known = request.knownLessons && new Set(request.knownLessons);
    const remind: Remind | undefined =
      known &&
      (async (call) => (await import("../learning/reminders.ts")).reminderFor(await lessons.open(), call, known));
    const checkout = this.checkout(place.slot);
    const { dir, env, agentAccess } = checkout;
    const { runDir, secrets, setupEachCommit } = this.source;
    const toolsDir = join(runDir, `tools-${place.slot}`);
    const tools = place.tools?.criteria.metrics.length
      ? installTools(toolsDir, { ...place.tools, checkout: dir, provided: checkout.privatePaths(), setupEachCommit })
      : undefined;
    const turn = {
      remind,
      prompt,
      goal,
      conversation,
      cwd: dir,
      env: {
        ...env,
        ...(tools && { PATH: [toolsDir, env.PATH].filter(Boolean).join(delimiter) }),
        ...Object.fromEntries(Object.keys(place.tools?.criteria.slots?.[0] ?? {}).map((name) => [name, ""])),
        PAWL_ATTEMPT: String(n),
        PAWL_ROLE: request.role ?? "attempt",
        ...withholding(withheld),
      },
      signal: place.signal,
      readable: [place.historyDir, ...(tools ? [toolsDir] : [])],
      ...agentAccess,
      sandbox,
      workspace: { ...this.workspace, env },
    };
    const options = { ...place, timeoutMs, billing, secrets };
    return takeTurn(agent, turn, options).finally(() => Promise.all([lessons.close(), tools?.cleanUp(env.TMPDIR)]));
  }

  evaluator(
    { criteria, createJudge, task }: Pick<Job, "criteria" | "createJudge" | "task">,
    run: RunContext,
  ): Evaluator {
    const { source, scheduler } = this;
    const context: JudgeContext = {
      ...run,
      report: maskingReporter(run.report, source.secrets),
      // A worker's signal changes with each activity.
      get signal() {
        return run.signal;
      },
      costs: {
        get build() {
          return source.builds.ms.build + (source.setupEachCommit ? source.builds.ms.setup : 0);
        },
        tests: 0,
      },
      repository: source.repository,
      checkouts: [new Checkout(source, "judge-a"), new Checkout(source, "judge-b")],
      slots: criteria.slots?.map((env, index) => ({
        env,
        checkouts: [new Checkout(source, `slot-${index}-a`), new Checkout(source, `slot-${index}-b`)],
      })),
      aside: (task) => scheduler.aside(task),
      artifacts: criteria.checkout.artifacts && new Artifacts(source.runDir, criteria.checkout.artifacts, run.report),
      gateCheckout: new Checkout(source, "gates"),
      reviewCheckout: new Checkout(source, "review", true),
      referenceCheckout: new Checkout(source, "reference"),
      task,
      workspace: { ...this.workspace, env: source.env },
      async quiet() {
        // Agents have no part in the slots' devices.
        if (criteria.slots) return;
        if (scheduler.busy) run.report.activity("waiting for the agents to finish, to measure undisturbed");
        return scheduler.quiet();
      },
      pause: (ms) => sleep(ms, undefined, { signal: run.signal }).catch(() => run.signal.throwIfAborted()),
      compareAtSizes: (request) => compareAtSizes(context, request),
      random: Math.random,
    };
    return maskingEvaluator(createEvaluator(criteria, context, createJudge(criteria, context)), source.secrets);
  }
}

// Gates and instruments compare what programs print, so they read it as it is. What they quote of it is masked here,
// where it enters the run's record and log.

function maskingReporter(report: Reporter, { mask }: Secrets): Reporter {
  return {
    say: (text) => report.say(mask(text)),
    warn: (text) => report.warn(mask(text)),
    activity: (text) => report.activity(mask(text)),
  };
}

function maskingEvaluator(evaluator: Evaluator, secrets: Secrets): Evaluator {
  async function masked<T>(result: Promise<T>): Promise<T> {
    try {
      return secrets.maskFields(await result, "reason");
    } catch (error) {
      if (error instanceof PawlError) error.message = secrets.mask(error.message);
      throw error;
    }
  }
  const { audit } = evaluator;
  return {
    ...evaluator,
    audit: audit && (async (request) => (await masked(audit(request))).map(secrets.mask)),
    get unaffected() {
      return evaluator.unaffected;
    },
    baseline: (...args) => masked(evaluator.baseline(...args)),
    evaluate: (...args) => masked(evaluator.evaluate(...args)),
  };
}
