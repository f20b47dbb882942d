import type { Agent, Billing } from "../agents/agent.ts";
import { formatDuration, MINUTE } from "../core/duration.ts";
import { messageOf } from "../core/errors.ts";
import { count, formatCost, oneLine } from "../core/text.ts";
import { LessonStore } from "../memory/lesson-store.ts";
import type { Lessons } from "../memory/lessons.ts";
import type { Env } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";
import { chooseReflector } from "./choose-reflector.ts";
import type { Episode, Learned, Learner, Recall } from "./learner.ts";
import { recall } from "./recall.ts";
import { applyOperations, describeChanges } from "./reflection/apply.ts";
import { parseOperations } from "./reflection/operations.ts";
import type { Reflector } from "./reflection/reflector.ts";
import { buildRequest, type Request } from "./reflection/request.ts";

export interface LearnerOptions {
  /** Its environment may hold keys that are for learning only. */
  workspace: Workspace;
  agents: { agent: Agent; billing: Billing }[];
  /** All that an agent's program gets when it reflects. */
  agentEnv: Env;
  /** `--learn-model`. */
  model?: string;
  report: { say(text: string): void; warn(text: string): void };
}

const NO_REFLECTION =
  "no reflection, since there is no model: set an API key, or --learn-model. Stored lessons are still recalled";

export async function createLearner(options: LearnerOptions): Promise<Learner> {
  const { workspace, report } = options;
  const reflector = await chooseReflector(options);
  return new RunLearner(new LessonStore(workspace, (text) => report.warn(text)), reflector, report);
}

/** The learner of one run. It owns `lessons`. */
export class RunLearner implements Learner {
  readonly description: string;
  private latest: string[] = [];

  constructor(
    private readonly lessons: Lessons,
    private reflector: Reflector | undefined,
    private readonly report: LearnerOptions["report"],
    private readonly timeoutMs = 3 * MINUTE,
  ) {
    this.description = reflector?.description ?? NO_REFLECTION;
  }

  recall(task: string): Recall {
    return recall(this.lessons, task, this.latest);
  }

  async learn(episode: Episode, signal: AbortSignal): Promise<Learned> {
    let learned: Learned = { costUsd: null, billed: false };
    const limit = AbortSignal.timeout(this.timeoutMs);
    try {
      // Here rather than on recall, so that a turn that its provider refused is no use of a lesson.
      this.lessons.markUsed(episode.lessons);
      if (!this.reflector) return learned;
      const request = await buildRequest(episode, this.lessons);
      const answer = await this.reflector.ask(request, episode, AbortSignal.any([signal, limit]));
      learned = { costUsd: answer.costUsd, billed: answer.billed };
      if (answer.kind === "reply") await this.adopt(answer.text, request, episode, learned);
      else if (answer.kind === "failed") this.failed(episode, answer.problem);
      else this.giveUp(answer.problem);
    } catch (error) {
      signal.throwIfAborted();
      this.failed(episode, limit.aborted ? `no answer within ${formatDuration(this.timeoutMs)}` : messageOf(error));
    }
    return learned;
  }

  close(): void {
    this.lessons.close();
  }

  private async adopt(reply: string, request: Request, episode: Episode, { costUsd, billed }: Learned) {
    const cost = `cost ${formatCost(costUsd)}${billed || costUsd === null ? "" : ", covered by the subscription"}`;
    const parsed = parseOperations(reply);
    if (!parsed) {
      const start = oneLine(await this.lessons.mask(reply), 80);
      return this.failed(episode, `the reply holds no list of operations: "${start}" (${cost})`);
    }
    const { changes, refused } = await applyOperations(parsed.operations, request, episode, this.lessons);
    this.latest = changes.filter(({ kind }) => kind !== "rated").map(({ lesson }) => lesson.id);
    this.report.say(`Learned from attempt ${episode.attempt} (${cost}): ${describeChanges(changes)}`);
    const dropped = [...parsed.faults, ...refused];
    if (dropped.length === 0) return;
    const causes = [...new Set(dropped)].join("; ");
    this.report.warn(`Dropped ${count(dropped.length, "operation")} of the reflection: ${causes}.`);
  }

  private failed(episode: Episode, problem: string): void {
    this.report.warn(`The reflection on attempt ${episode.attempt} failed, and the run goes on: ${problem}`);
  }

  private giveUp(problem: string): void {
    this.reflector = undefined;
    this.report.warn(`Reflection is off for the rest of this run, though lessons are still recalled: ${problem}`);
  }
}
