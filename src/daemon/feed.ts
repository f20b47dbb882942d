import { UsageError } from "../core/errors.ts";
import type { AskPermission, PermissionAnswer, PermissionQuestion } from "../core/permission.ts";
import { oneLine } from "../core/text.ts";
import { addCost } from "../core/trace.ts";
import type { Message } from "../models/model.ts";
import type { Log } from "./log.ts";
import type { Peer } from "./peer.ts";
import type { ChatEvent } from "./protocol.ts";
import { ChatRecord } from "./record.ts";
import { retell } from "./retell.ts";

/**
 * A chat's events and questions, on their way to whoever is attached now or later. Nothing here waits, which is why
 * no event can fall between a replay and the live ones.
 */
export class Feed {
  readonly clients = new Set<Peer>();
  /** Called when the cost or the open questions change. */
  onChange = () => {};
  private record: ChatRecord | undefined;
  /** Warnings from opening the chat. They hold while it is open, so each client is told and none is stored. */
  private readonly greeting: ChatEvent[] = [];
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
    return this.record?.standing.costUsd ?? null;
  }

  /** Starts to record, once the conversation is this chat's. */
  keepIn(dir: string, messages: Message[]): void {
    const record = new ChatRecord(dir);
    const recorded = record.events();
    const events = recorded.length > 0 ? recorded : [...retell(messages)];
    if (events !== recorded) for (const event of events) record.append(event);
    if (events.findLast(({ type }) => type === "prompt" || type === "turn-end")?.type === "prompt") {
      record.append({ type: "turn-end", ending: { reason: "interrupted" }, answer: "" });
    }
    this.unseen = record.standing.missed;
    this.record = record;
  }

  attach(peer: Peer, replay: boolean): void {
    const history = replay ? (this.record?.events() ?? []) : [];
    const events = [...history, ...this.greeting];
    if (this.textSoFar) events.push({ type: "text-delta", text: this.textSoFar });
    for (const { question } of this.questions.values()) events.push({ type: "question", question });
    this.clients.add(peer);
    if (events.every((event) => peer.notify({ chat: this.chat, event }))) this.setUnseen(false);
  }

  /** To the clients, and into the record. */
  publish(event: ChatEvent): void {
    if (!this.record) return void this.greeting.push(event);
    if (event.type === "text-delta") this.textSoFar += event.text;
    else if (["text", "text-void", "turn-end"].includes(event.type)) this.textSoFar = "";
    if (event.type === "prompt" || event.type === "turn-end") this.inTurn = event.type === "prompt";
    if (event.type !== "text-delta" && event.type !== "text-void") this.store((record) => record.append(event));
    this.setUnseen(!this.broadcast(event) || this.unseen);
    if (event.type !== "usage") return;
    this.store((record) => record.note({ costUsd: addCost(this.costUsd, event.costUsd) }));
    this.onChange();
  }

  /** To the clients alone. Whether any was sent it. */
  broadcast(event: ChatEvent): boolean {
    return [...this.clients].filter((peer) => peer.notify({ chat: this.chat, event })).length > 0;
  }

  /** A turn counts as missed from its start, so that a crash need not write anything. */
  setUnseen(unseen: boolean): void {
    this.unseen = unseen;
    const missed = unseen || this.inTurn;
    if (missed !== this.record?.standing.missed) this.store((record) => record.note({ missed }));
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

  /** A record that cannot be written costs a replay, not the turn. */
  private store(write: (record: ChatRecord) => void): void {
    try {
      if (this.record) write(this.record);
    } catch (error) {
      this.log.fault(`chat ${this.chat}: its record`, error);
    }
  }
}
