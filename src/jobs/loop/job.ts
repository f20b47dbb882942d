import { saysUnfinished } from "../../agents/take-turn.ts";
import { readGenerators } from "../../checkouts/generators.ts";
import { pathsMentioned } from "../../checkouts/ignored-inputs.ts";
import type { CheckoutConfig, Criteria } from "../../core/criteria.ts";
import { MINUTE } from "../../core/duration.ts";
import type { Stop } from "../../core/stop.ts";
import { clip, count, oneLine } from "../../core/text.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Job, JobTools, Progress } from "../../runs/job.ts";
import { runNameOf } from "../../runs/record/records.ts";
import { assistantsOf } from "../assist.ts";
import { loopBrief, promptReader, SCRATCHPAD } from "./brief.ts";
import { LoopEnding } from "./ending.ts";
import { loopJudge } from "./judge.ts";
import { LoopPlan } from "./plan.ts";
import { LoopRecord } from "./record.ts";

export const DEFAULT_CHECK_TIMEOUT = 10 * MINUTE;

export interface LoopSettings extends Partial<Pick<CheckoutConfig, "setup" | "copy" | "link" | "linkWritable">> {
  maxIterations?: number;
  /** Iterations in a row without progress that end the run. Zero: any number. */
  stall?: number;
  check?: string;
  until?: string;
  /** No test that it reports as passed may be lost, and the task is done when all pass. */
  tests?: string;
  /** The task is done when `sameOutput` prints what `reference` does on the starting commit. */
  reference?: string;
  sameOutput?: string;
  /** The path of a plan. */
  plan?: string;
  assistCommand?: string;
  /** For each run of a command, in milliseconds. */
  checkTimeout?: number;
  protect?: string[];
  edit?: string[];
}

export function loopJob(file: string, settings: LoopSettings, repository: Repository): Job {
  const { maxIterations = 100, stall = 4, checkTimeout = DEFAULT_CHECK_TIMEOUT, protect = [], link = [] } = settings;
  const { check, until, tests, reference, sameOutput, setup, copy, linkWritable, edit } = settings;
  const record = new LoopRecord(repository, (): string[] => plan?.checks() ?? []);
  const plan = settings.plan ? new LoopPlan(settings.plan, repository, record) : undefined;
  const task = promptReader(file, plan && "Work through the plan, one item at a time.");
  const ending = new LoopEnding(settings, task, record, repository, plan);

  const planned = plan?.status().items.map(({ text }) => text) ?? [];
  const commands = [check, until, tests, reference, sameOutput, ...record.itemChecks()].flatMap(
    (command) => command ?? [],
  );
  const criteria: Criteria = {
    checkout: {
      ...{ copy, link, linkWritable, setup, protect },
      generators: readGenerators(repository.root, commands),
      mentions: pathsMentioned([task(), ...planned].join("\n")),
    },
    metrics: [],
    protect,
    edit,
    settingNames: { protect: "--protect", edit: "--edit" },
    docPaths: [],
    checks: { check, until, timeoutMs: checkTimeout },
    match: reference && sameOutput ? { reference, command: sameOutput } : undefined,
    tests,
    testsAreGoal: true,
    planPath: plan?.path,
    timeoutMs: checkTimeout,
    timeoutIsDefault: settings.checkTimeout === undefined,
  };

  function stopRule({ attempts, sinceKept }: Progress): Stop | undefined {
    if (ending.stop) return ending.stop;
    const { next, putAside = [] } = plan?.status() ?? {};
    if (!next && putAside.length > 0) {
      const titles = oneLine(putAside.map(({ title }) => title).join("; "), 400);
      return { reason: "stalled", message: `${count(putAside.length, "item")} kept failing: ${titles}` };
    }
    // While there are items, putting one aside takes the place of the default limit.
    if (stall > 0 && sinceKept >= stall && (!next || settings.stall !== undefined)) {
      const message = `${count(sinceKept, "iteration")} in a row brought no kept change outside ${SCRATCHPAD}/ and notes`;
      return { reason: "stalled", message };
    }
    if (attempts < maxIterations) return undefined;
    return { reason: "max-iterations", message: `the limit of ${count(maxIterations, "iteration")} is reached` };
  }

  /** An item that has stalled is split once, if there is an agent for that and a turn left for the parts. */
  async function splitStalled({ attempts, agents: runAgents, sandbox, ...tools }: JobTools): Promise<void> {
    const stalled = plan?.toSplit();
    const agents = assistantsOf(runAgents, settings.assistCommand);
    const { journal } = record;
    if (!plan || !stalled || agents.length === 0 || attempts >= maxIterations || !journal.isWithinLimits) return;
    const [base, maxCost] = [journal.record.incumbent, journal.budgetLeft];
    const { item, tries } = stalled;
    tools.report.say(`"${oneLine(item.title, 80)}" has stalled, so an agent is splitting it.`);
    const limits = { maxCost, maxTime: journal.deadline - Date.now(), agentTimeout: journal.turnMs };
    const request = { ...tools, agents, repository, base, limits, runDir: journal.dir, timeoutMs: checkTimeout };
    const told = tries.map(({ summary, verdict: { feedback, checks } }) => {
      const output = feedback.output ?? checks?.find(({ name }) => name === "item")?.failure?.output ?? "";
      return `${summary}\n${feedback.reason}\n${clip(output, 1000)}`;
    });
    const { splitItem } = await import("./draft.ts");
    try {
      plan.split(item, await splitItem({ ...request, task: task(), criteria: { ...criteria, sandbox } }, item, told));
    } finally {
      if (limits.maxCost < maxCost) journal.spend("billed", maxCost - limits.maxCost);
    }
  }

  return {
    name: runNameOf(file),
    kind: "loop",
    reviewsOnlyInDoubt: true,
    file,
    createJudge: loopJudge,
    limits: [count(maxIterations, "iteration"), ...(stall > 0 ? [`${stall} in a row without progress`] : [])],
    criteria,
    scratchpad: SCRATCHPAD,
    plan,
    task: record,
    open: (journal) => record.open(journal),
    async betweenAttempts(tools) {
      await splitStalled(tools);
      await ending.update(tools);
    },
    closing: (stop) => ({
      lines: [...(plan?.closingLines() ?? []), ...ending.closingLines(stop)],
      gaps: stop.reason === "done" ? [] : ending.gaps,
    }),
    goal(item, summary = "") {
      if (!item) return task();
      const duty =
        item.check || saysUnfinished(summary)
          ? "works toward this item of the plan"
          : "must complete this item of the plan; reject it if it does not";
      return `${task()}\n\nThe change ${duty}:\n${item.text}`;
    },
    brief: (context) => loopBrief(task(), settings, context, ending, plan?.status()),
    stopRule,
  };
}
