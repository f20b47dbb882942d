import { UsageError } from "../core/errors.ts";
import type { AskPermission, PermissionAnswer, PermissionQuestion } from "../core/permission.ts";
import { oneLine } from "../core/text.ts";
import { addCost } from "../core/trace.ts";
import type { Message } from "../models/model.ts";
import type { ClientConnection } from "./connection.ts";
import { EventLog, eventsFromMessages } from "./event-log.ts";
import type { Log } from "./log.ts";
import type { ChatEvent } from "./protocol.ts";

/** A later event replaces each of these. */
const UNLOGGED = ["text-delta", "thinking-delta", "text-void", "tool-progress"];

/**
 * Sends a chat's events and permission questions to its clients, and logs them for clients that attach later.
 * Every method is synchronous, so no event can be lost between a replay and the live events.
 */
export class EventPublisher {
  readonly clients = new Set<ClientConnection>();
  /** Called when the cost or the open questions change. */
  onChange = () => {};
  private eventLog: EventLog | undefined;
  /** Warnings from opening the chat. They hold while it is open, so each client is told and none is stored. */
  private readonly startupWarnings: ChatEvent[] = [];
  private readonly questions = new Map<string, { question: PermissionQuestion; settle(a: PermissionAnswer): void }>();
  private textSoFar = "";
  private inTurn = false;
  private unseen = false;

  constructor(
    private readonly chat: string,
    private readonly log: Log,
  ) {}

  get asking(): boolean {
    return this.questions.size > 0;
  }

  get costUsd(): number | null {
    return this.eventLog?.metadata.costUsd ?? null;
  }

  /** Call it once this chat holds the conversation's lock. */
  startLogging(dir: string, messages: Message[]): void {
    const eventLog = new EventLog(dir);
    const recorded = eventLog.events();
    const events = recorded.length > 0 ? recorded : [...eventsFromMessages(messages)];
    if (events !== recorded) for (const event of events) eventLog.append(event);
    if (events.findLast(({ type }) => type === "prompt" || type === "turn-end")?.type === "prompt") {
      eventLog.append({ type: "turn-end", ending: { reason: "interrupted" }, answer: "" });
    }
    this.unseen = eventLog.metadata.missed;
    this.eventLog = eventLog;
  }

  attach(client: ClientConnection, replay: boolean): void {
    const history = replay ? (this.eventLog?.events() ?? []) : [];
    const events = [...history, ...this.startupWarnings];
    if (this.textSoFar) events.push({ type: "text-delta", text: this.textSoFar });
    for (const { question } of this.questions.values()) events.push({ type: "question", question });
    this.clients.add(client);
    if (events.every((event) => client.notify({ chat: this.chat, event }))) this.setUnseen(false);
  }

  /** Sends the event to the clients and logs it. */
  publish(event: ChatEvent): void {
    if (!this.eventLog) return void this.startupWarnings.push(event);
    if (event.type === "text-delta") this.textSoFar += event.text;
    else if (["text", "text-void", "turn-end"].includes(event.type)) this.textSoFar = "";
    if (event.type === "prompt" || event.type === "turn-end") this.inTurn = event.type === "prompt";
    if (!UNLOGGED.includes(event.type)) this.store((eventLog) => eventLog.append(event));
    this.setUnseen(!this.broadcast(event) || this.unseen);
    if (event.type === "usage") this.addCost(event.costUsd);
  }

  addCost(costUsd: number | null): void {
    this.store((eventLog) => eventLog.updateMetadata({ costUsd: addCost(this.costUsd, costUsd) }));
    this.onChange();
  }

  /** Sends the event without logging it. Returns whether any client got it. */
  broadcast(event: ChatEvent): boolean {
    return [...this.clients].filter((client) => client.notify({ chat: this.chat, event })).length > 0;
  }

  /** A turn counts as missed from its start, so that a crash need not write anything. */
  setUnseen(unseen: boolean): void {
    this.unseen = unseen;
    const missed = unseen || this.inTurn;
    if (missed !== this.eventLog?.metadata.missed) this.store((eventLog) => eventLog.updateMetadata({ missed }));
  }

  readonly ask: AskPermission = async (question, signal) => {
    signal.throwIfAborted();
    const { callId } = question;
    let abort = () => {};
    try {
      return await new Promise<PermissionAnswer>((settle, reject) => {
        abort = () => reject(signal.reason);
        signal.addEventListener("abort", abort);
        this.questions.set(callId, { question, settle });
        this.broadcast({ type: "question", question });
        this.onChange();
      });
    } finally {
      signal.removeEventListener("abort", abort);
      this.questions.delete(callId);
      this.broadcast({ type: "question-closed", callId });
      this.onChange();
    }
  };

  answer(callId: string, answer: PermissionAnswer): void {
    const open = this.questions.get(callId);
    if (!open) throw new UsageError(`No question about "${oneLine(callId, 60)}" is open. It may have been answered.`);
    open.settle(answer);
  }

  /** A failed write only leaves a gap in the replay, so the turn goes on. */
  private store(write: (eventLog: EventLog) => void): void {
    try {
      if (this.eventLog) write(this.eventLog);
    } catch (error) {
      this.log.fault(`chat ${this.chat}: its record`, error);
    }
  }
}
