import { PLAN_APPROVED } from "../agents/builtin/plan/prompts.ts";
import type { Session, TurnResult } from "../agents/builtin/session.ts";
import { messageOf, PawlError, UsageError } from "../core/errors.ts";
import type { Lesson } from "../core/lesson.ts";
import type { AskPermission } from "../core/permission.ts";
import { oneLine } from "../core/text.ts";
import { Assistant, type ConversationRef } from "./assistant.ts";
import type { Checkpoints } from "./checkpoints/checkpoints.ts";
import type { ClientConnection } from "./connection.ts";
import { EventPublisher } from "./event-publisher.ts";
import type { Log } from "./log.ts";
import type { ChatState, Methods, PlanAnswer, Prompt, RewindRequest, RewindResult } from "./protocol.ts";

export type ChatSettings = Methods["chat.open"]["params"];

/** Every `state` event repeats the queue. */
const QUEUE = { prompts: 100, characters: 1_000_000 };

/** An open conversation. It does one thing at a time, with or without clients. */
export class Chat {
  /** Called when work ends and none is waiting. */
  onIdle = () => {};
  private queued: Prompt[] = [];
  private proposedPlan: string | null = null;
  private work: { cancel: AbortController; done: Promise<unknown> } | undefined;
  private context: Pick<ChatState, "contextUsed" | "contextWindow"> = { contextUsed: 0, contextWindow: null };
  private publishedState = "";

  private constructor(
    readonly assistant: Assistant,
    readonly publisher: EventPublisher,
    private readonly log: Log,
  ) {
    publisher.onChange = () => this.publishState();
  }

  static async open(where: ConversationRef, settings: ChatSettings, log: Log): Promise<Chat> {
    const publisher = new EventPublisher(where.id, log);
    let chat: Chat | undefined;
    const ask: AskPermission = (question, signal) => {
      chat?.assistant.checkpoints?.endSpan();
      return publisher.ask(question, signal);
    };
    const assistant = await Assistant.open(where, settings, {
      ask: settings.unattended ? undefined : ask,
      steering: () => chat?.takeSteering() ?? [],
      checkpoints: !settings.transient,
      emit(event) {
        if (event.type !== "end") publisher.publish(event);
        // The reply joins the conversation only after its usage is told.
        if (event.type === "usage") setImmediate(() => chat?.updateContextUsage());
      },
      learned: settings.transient ? undefined : (promoted) => chat?.showLearned(promoted),
      spent: (costUsd) => publisher.addCost(costUsd),
    });
    try {
      publisher.startLogging(assistant.dir, assistant.conversation.messages);
    } catch (error) {
      await assistant.close();
      throw error;
    }
    chat = new Chat(assistant, publisher, log);
    await chat.updateContextUsage();
    return chat;
  }

  get busy(): boolean {
    return this.work !== undefined;
  }

  get state(): ChatState {
    const { id, settings, provider, model, mode, conversation } = this.assistant;
    const { asking, clients, costUsd } = this.publisher;
    const idleStatus = conversation.unfinished ? "unfinished" : "idle";
    const status = asking ? "asking" : this.busy ? "working" : idleStatus;
    const queued = this.queued.map(({ text }) => text);
    return {
      id,
      cwd: settings.cwd,
      provider,
      model,
      mode,
      status,
      clients: clients.size,
      queued,
      ...this.context,
      costUsd,
      proposal: null,
      proposedPlan: mode === "plan" ? this.proposedPlan : null,
    };
  }

  get session(): Session {
    const { session, provider } = this.assistant;
    if (session) return session;
    throw new PawlError(`${provider} answers through its own program, which keeps its context and tools to itself.`);
  }

  get checkpoints(): Checkpoints {
    if (this.assistant.checkpoints) return this.assistant.checkpoints;
    throw new UsageError("A transient chat keeps no checkpoints.");
  }

  attach(client: ClientConnection, replay: boolean): void {
    if (!this.publisher.clients.has(client)) this.publisher.attach(client, replay);
    this.publishState();
  }

  detach(client: ClientConnection): void {
    if (this.publisher.clients.delete(client)) this.publishState();
  }

  /** Returns whether the prompt was queued. */
  prompt(prompt: Prompt): boolean {
    if (!this.busy) {
      this.turn(prompt.text, (signal) => this.assistant.prompt(prompt.text, signal, prompt.attachments));
      return false;
    }
    const characters = [...this.queued, prompt]
      .flatMap((it) => [it, ...(it.attachments ?? [])])
      .reduce((sum, { text }) => sum + text.length, 0);
    if (this.queued.length >= QUEUE.prompts || characters > QUEUE.characters) {
      throw new UsageError("Too much is waiting in this chat. Send it again when the turn has ended.");
    }
    this.queued.push(prompt);
    this.publishState();
    return true;
  }

  resume(note: string | undefined, attachments?: Prompt["attachments"]): void {
    this.requireIdle();
    if (!this.assistant.conversation.unfinished)
      throw new UsageError("The last turn is finished. Say what comes next.");
    this.turn(note || "Go on.", (signal) => this.assistant.resume(signal, note, attachments));
  }

  /** Gives back the prompts that were waiting. */
  cancel(): string[] {
    const dropped = this.queued.splice(0).map(({ text }) => text);
    this.work?.cancel.abort();
    this.publishState();
    return dropped;
  }

  compact(): Promise<void> {
    const { session } = this;
    this.requireIdle();
    if (session.agent.conversation.messages.length === 0) throw new UsageError("There is nothing to compact yet.");
    return this.runExclusively(async (signal) => {
      await session.compact(signal).catch((error) => {
        throw signal.aborted ? new PawlError("The compaction was cancelled.") : error;
      });
      await this.updateContextUsage();
    });
  }

  async configure({ provider, model, mode }: Omit<Methods["chat.configure"]["params"], "chat">): Promise<void> {
    if (provider || model) {
      this.requireIdle();
      await this.runExclusively(async () => {
        await this.assistant.switchTo({ provider, model });
        await this.updateContextUsage();
      });
    }
    if (mode) this.assistant.mode = mode;
    this.publishState();
  }

  answerPlan({ approve, mode = "normal", text }: PlanAnswer): void {
    this.requireIdle();
    if (this.state.proposedPlan === null) throw new UsageError("No plan is proposed now. It may have been answered.");
    if (approve && mode === "plan") throw new UsageError("Plan mode carries out nothing. Choose another mode.");
    this.proposedPlan = null;
    if (approve) {
      this.assistant.mode = mode;
      this.turn(text ?? PLAN_APPROVED, (signal) => this.assistant.followPlan(text, signal));
    } else {
      this.assistant.refusePlan();
      this.publisher.publish({ type: "notice", text: "The plan is refused. Say what to change." });
      this.publishState();
    }
  }

  /** Returns at once. */
  runShell(command: string, title = command): void {
    this.requireIdle();
    this.runExclusively((signal) => this.assistant.runShell(command, title, signal)).catch((error) =>
      this.assistant.warn(messageOf(error)),
    );
  }

  rewind(request: RewindRequest): Promise<RewindResult> {
    const { assistant, checkpoints } = this;
    this.requireIdle();
    return this.runExclusively(async () => {
      const result = await checkpoints.rewind(request);
      if (!result.done) return result;
      const files = oneLine(result.restored.join(", "), 1000);
      if (request.conversation) {
        this.proposedPlan = null;
        assistant.historyChanged();
        this.context = { contextUsed: 0, contextWindow: null };
        await this.updateContextUsage();
      } else if (files) assistant.tell(`The user has undone your changes to these files: ${files}`);
      const turns = Array.from(
        { length: checkpoints.latest - request.checkpoint + 1 },
        (_, at) => request.checkpoint + at,
      );
      assistant.undone(files ? turns : [], result.prompt, request.reason);
      const text = [
        request.conversation && `The conversation is back to before "${oneLine(result.prompt, 60)}".`,
        request.files && (files ? `Restored ${files}.` : "No file was restored."),
      ];
      this.publisher.publish({ type: "notice", text: text.filter(Boolean).join(" ") });
      return result;
    });
  }

  /** `missed` says whether a turn that this cuts off is to be offered to the next client. */
  async close(missed: boolean): Promise<void> {
    if (this.work) {
      this.cancel();
      if (missed) this.publisher.setUnseen(true);
      await this.work.done;
      this.publisher.setUnseen(missed);
    }
    await this.assistant.close();
  }

  /** The notices are not logged: one that came after the window closed would mark the chat as missed. */
  private showLearned(promoted: Lesson[]): void {
    for (const { id, text } of promoted) this.publisher.broadcast({ type: "notice", text: `Learned (${id}): ${text}` });
  }

  private takeSteering(): Prompt[] {
    const taken = this.queued.filter(({ steer }) => steer);
    if (taken.length === 0) return [];
    this.queued = this.queued.filter(({ steer }) => !steer);
    for (const { text } of taken) this.publisher.publish({ type: "steer", text });
    this.publishState();
    return taken;
  }

  private requireIdle(): void {
    if (this.busy) throw new UsageError("A turn is under way. Wait for its end, or cancel it.");
  }

  private turn(text: string, run: (signal: AbortSignal) => Promise<TurnResult>): void {
    this.proposedPlan = null;
    this.publisher.publish({ type: "prompt", text });
    const start = async (signal: AbortSignal) => {
      this.assistant.checkpoints?.beginTurn(text);
      return run(signal);
    };
    void this.runExclusively(async (signal) => {
      const result = await start(signal).catch((error): TurnResult => {
        if (signal.aborted) return { ending: { reason: "interrupted" }, answer: "" };
        this.log.fault(`chat ${this.assistant.id}`, error);
        return { ending: { reason: "failed", message: messageOf(error) }, answer: "" };
      });
      await this.updateContextUsage();
      if (this.assistant.mode === "plan" && result.answer) this.proposedPlan = result.answer;
      this.publisher.publish({ type: "turn-end", ...result });
    });
  }

  private runExclusively<T>(task: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const cancel = new AbortController();
    const done = task(cancel.signal).finally(() => {
      this.work = undefined;
      const next = this.queued.shift();
      if (next !== undefined) return void this.prompt(next);
      this.publishState();
      this.onIdle();
    });
    this.work = { cancel, done: done.catch(() => {}) };
    this.publishState();
    return done;
  }

  /** Skipped before the first request, which would otherwise wait for the price list that holds the window's size. */
  private async updateContextUsage(): Promise<void> {
    const { session, conversation, id } = this.assistant;
    if (conversation.messages.length === 0) return;
    const inspection = await session?.inspect().catch((error) => this.log.fault(`chat ${id}: its context`, error));
    this.context = { contextUsed: inspection?.used ?? 0, contextWindow: inspection?.window ?? null };
    this.publishState();
  }

  private publishState(): void {
    const { state } = this;
    const text = JSON.stringify(state);
    if (text !== this.publishedState) this.publisher.broadcast({ type: "state", state });
    this.publishedState = text;
  }
}
