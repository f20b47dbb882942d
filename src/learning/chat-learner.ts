import { randomUUID } from "node:crypto";
import { relative, resolve } from "node:path";
import { SECOND } from "../core/duration.ts";
import { messageOf } from "../core/errors.ts";
import type { Lesson, Statement } from "../core/lesson.ts";
import { count } from "../core/text.ts";
import type { TraceEvent } from "../core/trace.ts";
import type { Lessons } from "../memory/lesson-store.ts";
import { noteInJournal } from "../memory/tiers/daily-journal.ts";
import type { Workspace } from "../platform/workspace.ts";
import { changedFiles } from "./detectors/actions.ts";
import { Observer } from "./detectors/observer.ts";
import { Retrospective } from "./detectors/retrospective.ts";
import type { Backend, ChatReport, ChatTurn, Reflectable } from "./learner.ts";
import type { Reflections } from "./reflection/reflections.ts";
import { LearningStats } from "./stats.ts";
import { Wishes } from "./wishes/wishes.ts";

const JOURNAL = { files: 3, request: 2000 };
/** How long a chat that closes, or a `pawl ask` that has answered, waits for the model. */
const CLOSING_WAIT_MS = 20 * SECOND;
const EARLIER_MESSAGES = 3;
/** After these the provider cannot be asked, or the user wants nothing more. Their words wait for the next turn. */
const CUT_OFF = ["interrupted", "usage-limit", "overloaded", "unavailable"];

/** The learner of one chat, or of one `pawl ask`. It asks the model in the background, and does not own `lessons`. */
export class ChatLearner {
  private readonly observer: Observer;
  private readonly stats: LearningStats;
  private readonly wishes: Wishes;
  private readonly retrospective = new Retrospective();
  private readonly closing = new AbortController();
  private pending: Promise<void> = Promise.resolve();
  private current: { backend: Backend; reflections: Reflections } | undefined;
  private earlier: string[] = [];
  private agent = "";
  private turns = 0;

  constructor(
    private readonly workspace: Workspace,
    private readonly cwd: string,
    private readonly lessons: Lessons,
    private readonly report: ChatReport,
  ) {
    this.observer = new Observer(workspace, lessons);
    this.stats = new LearningStats(workspace);
    this.wishes = new Wishes(workspace, lessons, report);
  }

  /** Returns the lessons that the detectors brought into use. */
  async learn(turn: ChatTurn): Promise<Lesson[]> {
    const { agent, said, ending, lessons, backend } = turn;
    const id = randomUUID();
    const trace = turn.trace.map((event) => this.fromRoot(event));
    const asks = !CUT_OFF.includes(ending.reason);
    this.agent = agent;
    this.turns++;
    await this.hear(said, backend, asks);
    this.lessons.markUsed(lessons);
    this.stats.recordTurn({ id, trace, lessons, succeeded: ending.reason === "completed" });
    const { promoted, actions } = await this.observer.observe({ id, agent, trace });
    this.retrospective.add(actions);
    if (asks && actions.some(({ effect, failed }) => effect === "run" && failed)) {
      const task = said.map(({ text }) => text).join("\n");
      const feedback = { reason: "In this turn of a chat, a command failed." };
      const place = { run: "a chat", attempt: this.turns, status: "unjudged" } as const;
      const episode: Reflectable = { ...place, agent, task, trace, lessons, feedback };
      this.inBackground(backend, (reflections, signal) => reflections.on(episode, signal));
    }
    await noteInJournal(this.workspace, journalNote(turn, changedFiles(actions)), { turn: turn.id });
    return promoted;
  }

  async hear(said: Statement[], backend: Backend, asks = true): Promise<void> {
    for (const statement of said) await this.wishes.hear(statement, this.reflects ? backend.provider : undefined);
    const { earlier } = this;
    this.earlier = [...earlier, ...said.map(({ text }) => text)].slice(-EARLIER_MESSAGES);
    if (!asks) return;
    this.inBackground(backend, (reflections, signal) =>
      reflections.asking("chat", signal, (ask) => this.wishes.read(ask, backend.provider, earlier)),
    );
  }

  /** Lets the model finish. */
  async finish(waitMs = CLOSING_WAIT_MS): Promise<void> {
    const timer = setTimeout(() => this.closing.abort(), waitMs);
    await this.pending.finally(() => clearTimeout(timer));
  }

  /** Runs the detectors once more, over the whole chat. */
  async close(): Promise<void> {
    try {
      await this.finish();
      await this.observer.review(randomUUID(), this.agent, this.retrospective);
    } finally {
      for (const part of [this.observer, this.stats, this.wishes]) part.close();
    }
  }

  private get reflects(): boolean {
    return !/^(off|0|false|no)$/i.test(this.workspace.env.PAWL_CHAT_REFLECTION?.trim() ?? "");
  }

  /** A chat is reflected on by whatever answers in it, so that its text goes to no other provider. */
  private inBackground(
    backend: Backend,
    work: (it: Reflections, signal: AbortSignal) => ReturnType<Reflections["on"]>,
  ) {
    if (!this.reflects) return;
    const { workspace, lessons, report, closing } = this;
    const run = async () => {
      if (this.current?.backend !== backend) {
        const { Reflections } = await import("./reflection/reflections.ts");
        const { reflectorForChat } = await import("./reflection/choose-reflector.ts");
        const reflector = reflectorForChat(backend, workspace.env);
        this.current = { backend, reflections: new Reflections(workspace, lessons, reflector, report) };
      }
      const { costUsd } = await work(this.current.reflections, closing.signal);
      report.spent?.(costUsd);
    };
    this.pending = this.pending.then(run).catch((error) => {
      const problem = closing.signal.aborted ? "the chat closed before it was answered" : messageOf(error);
      report.warn(`The reflection on the chat failed: ${problem}`);
    });
  }

  /** Some agents give a file's whole path, and others its path from their folder. */
  private fromRoot(event: TraceEvent): TraceEvent {
    if (event.type !== "tool-call" || event.path === undefined) return event;
    return { ...event, path: relative(this.workspace.root, resolve(this.cwd, event.path)) };
  }
}

/** Later chats are shown it, so it has nothing that a tool or a model said. */
function journalNote({ said: [first], ending }: ChatTurn, files: string[]): string {
  const [line = ""] = first?.kind === "message" ? first.text.trim().split("\n", 1) : [];
  const request = line.length <= JOURNAL.request ? line : "";
  if (!request && files.length === 0) return "";
  const changed = files.length > JOURNAL.files ? count(files.length, "file") : files.join(", ");
  const outcome = ending.reason === "completed" ? "Finished a turn" : `Stopped (${ending.reason})`;
  return `${outcome}${changed && `, having changed ${changed}`}.${request && ` The request was: ${request}`}`;
}
