import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { PawlError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import type { Message } from "../../models/model.ts";
import { type Lock, tryLock } from "../../platform/lock.ts";
import { isInside, namesIn, privateDir } from "../../platform/paths.ts";
import { dropHalfLine, jsonLine, readJsonLines, writeAtomically } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";
import type { Plan } from "./plan/plan.ts";

/** A line of `conversation.jsonl`. */
type SavedEntry = { message: Message } | { plan: Plan | null };

const PAUSE = "(paused)";

export interface SavedConversation {
  id: string;
  /** The start of its first request. */
  title: string;
  cwd: string;
  /** In epoch milliseconds. */
  updatedAt: number;
}

/** The history, tool calls and results included, and the plan. It is valid for the provider after any interruption. */
export class Conversation {
  messages: Message[] = [];
  plan: Plan | undefined;

  /** Without a place, it lives in memory only. */
  constructor(private readonly place?: { dir: string; cwd: string; lock: Lock }) {}

  /** A new conversation on disk or, given its id, an earlier one. One process at a time may have it. */
  static open(workspace: Workspace, cwd: string, id: string): Conversation {
    const dir = privateDir(conversationDir(workspace, id));
    const lock = tryLock(join(dir, "lock"));
    if (!lock) throw new PawlError(`The conversation ${id} is open elsewhere. Close it there, or start a new one.`);
    const conversation = new Conversation({ dir, cwd, lock });
    conversation.load(join(dir, "conversation.jsonl"));
    return conversation;
  }

  /** Whether it was cut off before its answer. */
  get unfinished(): boolean {
    return this.plan !== undefined || (this.messages.at(-1)?.role ?? "assistant") !== "assistant";
  }

  append(message: Message): void {
    // Several providers refuse a user message that does not follow one of the assistant's.
    if (message.role === "user" && (this.messages.at(-1)?.role ?? "assistant") !== "assistant") {
      this.append({ role: "assistant", content: [{ type: "text", text: PAUSE }] });
    }
    this.messages.push(message);
    this.write({ message });
  }

  say(text: string): void {
    this.append({ role: "user", content: [{ type: "text", text }] });
  }

  /** Names it for listings, unless it has a name. */
  setTitle(request: string): void {
    if (!this.place || this.messages.length > 0) return;
    writeAtomically(
      join(this.place.dir, "about.json"),
      JSON.stringify({ title: oneLine(request, 80), cwd: this.place.cwd }),
    );
  }

  savePlan(plan: Plan | undefined): void {
    this.plan = plan;
    this.write({ plan: plan ?? null });
  }

  replace(messages: Message[]): void {
    this.messages = messages;
    const entries: SavedEntry[] = [...messages.map((message) => ({ message })), { plan: this.plan ?? null }];
    if (this.place) writeAtomically(join(this.place.dir, "conversation.jsonl"), entries.map(jsonLine).join(""));
  }

  /** Keeps the first so many messages, and no plan. */
  truncate(length: number): void {
    this.plan = undefined;
    this.replace(this.messages.slice(0, length));
  }

  close(): void {
    this.place?.lock.release();
  }

  private write(entry: SavedEntry): void {
    if (this.place) appendFileSync(join(this.place.dir, "conversation.jsonl"), jsonLine(entry));
  }

  private load(file: string): void {
    appendFileSync(file, "");
    dropHalfLine(file);
    for (const entry of readJsonLines<SavedEntry>(file)) {
      if ("message" in entry) this.messages.push(entry.message);
      else this.plan = entry.plan ?? undefined;
    }
    this.answerOpenCalls();
  }

  private answerOpenCalls(): void {
    const last = this.messages.at(-1);
    const calls = last?.role === "assistant" ? last.content.filter((part) => part.type === "tool-call") : [];
    if (calls.length === 0) return;
    const output = {
      type: "error-text",
      value: "Pawl was ended during this call. Check whether it took effect.",
    } as const;
    this.append({
      role: "tool",
      content: calls.map(({ toolCallId, toolName }) => ({ type: "tool-result", toolCallId, toolName, output })),
    });
  }
}

/** Whether Pawl put it in only to keep the roles alternating. */
export function isPause({ role, content: [first] }: Message): boolean {
  return role === "assistant" && first?.type === "text" && first.text === PAUSE;
}

export function newConversationId(): string {
  return randomBytes(5).toString("hex");
}

export function conversationDir({ storeDir }: Workspace, id: string): string {
  return join(storeDir, "conversations", id);
}

/** Those of this working tree in which something was said, the latest first. */
export function savedConversations(workspace: Workspace): SavedConversation[] {
  const all = join(workspace.storeDir, "conversations");
  return namesIn(all)
    .filter((id) => existsSync(join(all, id, "about.json")))
    .map((id): SavedConversation => {
      const { title, cwd } = JSON.parse(readFileSync(join(all, id, "about.json"), "utf8"));
      return { id, title, cwd, updatedAt: statSync(join(all, id, "conversation.jsonl")).mtimeMs };
    })
    .filter(({ cwd }) => isInside(workspace.root, cwd))
    .sort((a, b) => b.updatedAt - a.updatedAt);
}
