import { formatDuration } from "../../core/duration.ts";
import { messageOf } from "../../core/errors.ts";
import type { Messages } from "../../core/reporter.ts";
import { count, formatCost, oneLine } from "../../core/text.ts";
import { addCost } from "../../core/trace.ts";
import type { Lessons } from "../../memory/lesson-store.ts";
import type { Workspace } from "../../platform/workspace.ts";
import type { Learned, Reflectable } from "../learner.ts";
import { applyOperations, describeChanges } from "./apply.ts";
import { parseOperations } from "./operations.ts";
import type { Ask, Reflector } from "./reflector.ts";
import { buildRequest } from "./request.ts";

/** A reflector that hangs would otherwise use up the time that the run has for its work. */
const MAX_TIMEOUTS = 2;

const nameOf = ({ status, attempt }: Reflectable) => (status === "unjudged" ? "the chat" : `attempt ${attempt}`);

/** The reflections of one run or chat: each is asked for, applied and reported. */
export class Reflections {
  /** The ids of the lessons that the last one wrote. */
  latest: string[] = [];
  private timeouts = 0;
  private priceChecked = false;

  constructor(
    private readonly workspace: Workspace,
    private readonly lessons: Lessons,
    private reflector: Reflector | undefined,
    private readonly report: Messages,
  ) {}

  on(episode: Reflectable, signal: AbortSignal): Promise<Learned> {
    const reflect = async (ask: Ask, spent: Learned) => {
      const request = buildRequest(episode, this.lessons, this.workspace);
      const reply = await ask(request);
      if (reply === undefined) return;
      const covered = spent.billed || spent.costUsd === null ? "" : ", covered by the subscription";
      const cost = `cost ${formatCost(spent.costUsd)}${covered}`;
      const parsed = parseOperations(reply);
      if (!parsed) {
        const start = oneLine(this.lessons.mask(reply), 80);
        throw new Error(`the reply holds no list of operations: "${start}" (${cost})`);
      }
      const { changes, refused } = await applyOperations(parsed.operations, request, episode, this.lessons);
      this.latest = changes.filter(({ kind }) => kind !== "rated").map(({ lesson }) => lesson.id);
      this.report.say(`Learned from ${nameOf(episode)} (${cost}): ${describeChanges(changes)}`);
      const dropped = [...parsed.faults, ...refused];
      const causes = [...new Set(dropped)].join("; ");
      if (causes) this.report.warn(`Dropped ${count(dropped.length, "operation")} of the reflection: ${causes}.`);
    };
    return this.asking(episode.status === "unjudged" ? "chat" : "run", signal, reflect, episode);
  }

  /** Lends `work` the reflector, for an episode or else for the user's words. It throws only when the signal aborts. */
  async asking(
    place: "chat" | "run",
    signal: AbortSignal,
    work: (ask: Ask, spent: Learned) => Promise<void>,
    episode?: Reflectable,
  ): Promise<Learned> {
    const spent: Learned = { costUsd: null, billed: false };
    const spend = ({ costUsd, billed }: Learned) => {
      spent.costUsd = addCost(spent.costUsd, costUsd);
      spent.billed ||= billed;
    };
    const { reflector, report } = this;
    if (!reflector) return spent;
    const subject = episode ? nameOf(episode) : "your words";
    const fail = (problem: string) =>
      report.warn(`The reflection on ${subject} failed, and the ${place} goes on: ${problem}`);
    const disable = (problem: string) => {
      this.reflector = undefined;
      report.warn(`Reflection is off for the rest of this ${place}, though lessons are still recalled: ${problem}`);
    };
    const limit = AbortSignal.timeout(reflector.timeoutMs);
    const ask: Ask = async (question) => {
      const unpriced = this.priceChecked || place === "chat" ? undefined : await reflector.missingPrice?.();
      this.priceChecked = true;
      if (unpriced) report.warn(unpriced);
      const answer = await reflector.ask(question, episode, AbortSignal.any([signal, limit]), spend);
      this.timeouts = 0;
      if (answer.kind === "reply") return answer.text;
      (answer.kind === "failed" ? fail : disable)(answer.problem);
      return undefined;
    };
    await work(ask, spent).catch((error) => {
      signal.throwIfAborted();
      const late = `no answer within ${formatDuration(reflector.timeoutMs)}`;
      if (!limit.aborted) fail(messageOf(error));
      else if (++this.timeouts < MAX_TIMEOUTS) fail(late);
      else disable(`${late}, ${MAX_TIMEOUTS} times in a row`);
    });
    return spent;
  }
}
