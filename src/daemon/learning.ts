import { setImmediate as nextTick } from "node:timers/promises";
import type { LessonsOnDemand } from "../agents/builtin/lessons-on-demand.ts";
import type { TurnResult } from "../agents/builtin/session.ts";
import { messageOf } from "../core/errors.ts";
import type { Lesson, Statement } from "../core/lesson.ts";
import type { LiveEvent, TraceEvent } from "../core/trace.ts";
import type { ChatLearner } from "../learning/chat-learner.ts";
import type { Backend, ChatReport, ChatTurn } from "../learning/learner.ts";
import { type Recall, recall } from "../learning/recall.ts";
import { wishesInFile } from "../memory/sharing.ts";
import { strikeFromJournal } from "../memory/tiers/daily-journal.ts";
import type { Workspace } from "../platform/workspace.ts";

type WatchedTurn = Omit<ChatTurn, "ending"> & {
  answered: boolean;
  /** The lessons that the agent has in this turn. Undefined if that is all of them. */
  known?: Set<string>;
};

/** Watches a conversation's turns. The learner is loaded and run after a turn's end is told, so no answer waits for it. */
export class TurnObserver {
  private learner: ChatLearner | undefined;
  private pending: Promise<void> = Promise.resolve();
  private turn: WatchedTurn | undefined;
  /** The last turn's, if another program took it, which cannot be reminded of a lesson in mid-turn. */
  private unreminded: TraceEvent[] = [];
  private warned = false;

  constructor(
    private readonly workspace: Workspace,
    private readonly cwd: string,
    private readonly lessons: LessonsOnDemand,
    private readonly listener: ChatReport & { learned?(promoted: Lesson[]): void },
  ) {}

  async recall(request: string): Promise<Recall> {
    const { turn, unreminded, listener } = this;
    const lessons = await this.lessons.open();
    const needed =
      unreminded.length > 0 ? (await import("../learning/reminders.ts")).lessonsNeeded(lessons, unreminded) : [];
    const inFile = await wishesInFile(this.workspace, lessons, listener.say);
    // In a chat, Claude Code is started without the project's settings, and so without its instruction files.
    const shared = turn?.agent.startsWith("claude-code") ? [] : inFile;
    const { text, ids, whole, warning } = await recall(lessons, request, shared, needed);
    if (warning && !this.warned) listener.warn(warning);
    this.warned ||= warning !== undefined;
    turn?.lessons.push(...ids);
    if (turn && !whole) turn.known ??= new Set([...ids, ...shared]);
    return { text, ids };
  }

  /** The lessons that a call and its result show the agent to need. */
  async remind(call: TraceEvent[]): Promise<string> {
    const known = this.turn?.known;
    if (!known) return "";
    const { reminderFor } = await import("../learning/reminders.ts");
    return reminderFor(await this.lessons.open(), call, known);
  }

  observe(event: LiveEvent): void {
    if (!this.turn) return;
    if (event.type === "text" || event.type === "tool-call") this.turn.answered = true;
    if (event.type === "tool-call" || event.type === "tool-result" || event.type === "end") this.turn.trace.push(event);
  }

  /** Takes what the user has typed during a turn. */
  hear(statement: Statement): void {
    this.turn?.said.push(statement);
  }

  async watch(
    start: Pick<ChatTurn, "id" | "agent" | "backend" | "said">,
    run: () => Promise<TurnResult>,
  ): Promise<TurnResult> {
    await this.pending;
    const turn: WatchedTurn = { ...start, trace: [], lessons: [], answered: false };
    this.turn = turn;
    const result = await run().finally(() => {
      this.turn = undefined;
    });
    this.unreminded = turn.known && "agent" in turn.backend ? turn.trace : [];
    // A request that the provider refused used no lesson, and the user will send it again.
    if (!turn.answered) return result;
    this.later("this turn", async (learner) => {
      const promoted = await learner.learn({ ...turn, lessons: [...new Set(turn.lessons)], ending: result.ending });
      this.listener.learned?.(promoted);
    });
    return result;
  }

  /** `turns` are the ids of those whose changes were taken back. */
  undone(turns: string[], said: Statement[], backend: Backend): void {
    this.later("the undo", async (learner) => {
      strikeFromJournal(this.workspace, turns);
      if (said.length > 0) await learner.hear(said, backend);
    });
  }

  /** Resolves when what was learned has been told. */
  async finish(waitMs?: number): Promise<void> {
    await this.pending;
    await this.learner?.finish(waitMs);
  }

  async close(): Promise<void> {
    await this.pending;
    const { learner } = this;
    this.learner = undefined;
    await learner?.close().catch((error) => this.failed("the chat as a whole", error));
  }

  private later(what: string, work: (learner: ChatLearner) => Promise<void>): void {
    const run = async () => {
      await nextTick();
      const { ChatLearner } = await import("../learning/chat-learner.ts");
      this.learner ??= new ChatLearner(this.workspace, this.cwd, await this.lessons.open(), this.listener);
      await work(this.learner);
    };
    this.pending = this.pending.then(run).catch((error) => this.failed(what, error));
  }

  private failed(what: string, error: unknown): void {
    this.listener.warn(`Learning from ${what} failed: ${messageOf(error)}`);
  }
}
