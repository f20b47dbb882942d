import { pathsMentioned } from "../../checkouts/ignored-inputs.ts";
import { MINUTE } from "../../core/duration.ts";
import type { Stop } from "../../core/stop.ts";
import { count, oneLine } from "../../core/text.ts";
import type { Job, Progress } from "../../runs/job.ts";
import { runNameOf } from "../../runs/record/records.ts";
import { loopBrief, promptReader, SCRATCHPAD } from "./brief.ts";
import { loopJudge } from "./judge.ts";
import type { LoopPlan } from "./plan.ts";

export interface LoopSettings {
  maxIterations?: number;
  /** Iterations in a row without progress that end the run. Zero: any number. */
  stall?: number;
  check?: string;
  until?: string;
  /** No test that it reports as passed may be lost, and the task is done when all pass. */
  tests?: string;
  /** For each run of `check`, `until` and `tests`, in milliseconds. */
  checkTimeout?: number;
  protect?: string[];
  /** Installs what a checkout needs. It runs again when a lockfile changes. */
  setup?: string;
  copy?: string[];
  link?: string[];
  linkWritable?: string[];
}

export function loopJob(file: string, settings: LoopSettings, plan?: LoopPlan): Job {
  const { maxIterations = 100, stall = 4, checkTimeout = 10 * MINUTE, protect = [], link = [] } = settings;
  const { check, until, tests, setup, copy, linkWritable } = settings;
  const task = promptReader(file, plan && "Work through the plan, one item at a time.");

  /** Every condition that was given must hold. */
  function stopRule({ attempts, sinceKept, checks }: Progress): Stop | undefined {
    const { next, putAside = [] } = plan?.status() ?? {};
    const met = [plan && "every item of the plan is done", tests && "all tests pass", until && `\`${until}\` passes`];
    const failing = checks.some(({ name, failure }) => (name === "until" || name === "tests") && failure);
    if (!next && putAside.length > 0) {
      const titles = oneLine(putAside.map(({ title }) => title).join("; "), 400);
      return { reason: "stalled", message: `${count(putAside.length, "item")} kept failing: ${titles}` };
    }
    if (!next && !failing && met.some(Boolean)) return { reason: "done", message: met.filter(Boolean).join(", and ") };
    // While there are items, putting one aside takes the place of the default limit.
    if (stall > 0 && sinceKept >= stall && (!next || settings.stall !== undefined)) {
      const message = `${count(sinceKept, "iteration")} in a row brought no kept change outside ${SCRATCHPAD}/ and notes`;
      return { reason: "stalled", message };
    }
    if (attempts < maxIterations) return undefined;
    return { reason: "max-iterations", message: `the limit of ${count(maxIterations, "iteration")} is reached` };
  }

  const planned = plan?.status().items.map(({ text }) => text) ?? [];
  return {
    name: runNameOf(file),
    kind: "loop",
    file,
    createJudge: loopJudge,
    limits: [count(maxIterations, "iteration"), ...(stall > 0 ? [`${stall} in a row without progress`] : [])],
    criteria: {
      checkout: { copy, link, linkWritable, setup, protect, mentions: pathsMentioned([task(), ...planned].join("\n")) },
      metrics: [],
      protect,
      settingNames: { protect: "--protect" },
      docPaths: [],
      checks: { check, until, timeoutMs: checkTimeout },
      tests,
      testsAreGoal: true,
      planPath: plan?.path,
      timeoutMs: checkTimeout,
      timeoutIsDefault: settings.checkTimeout === undefined,
    },
    scratchpad: SCRATCHPAD,
    plan,
    goal(item) {
      if (!item) return task();
      const duty = item.check
        ? "works toward this item of the plan"
        : "must complete this item of the plan; reject it if it does not";
      return `${task()}\n\nThe change ${duty}:\n${item.text}`;
    },
    brief: (context) => loopBrief(task(), settings, context, plan?.status()),
    stopRule,
  };
}
