import { appendFileSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { isPause } from "../agents/builtin/conversation.ts";
import { clip } from "../core/text.ts";
import type { Message } from "../models/model.ts";
import { dropHalfLine, MEGABYTE, readJsonLines, textOrEmpty, writeAtomically } from "../platform/text-file.ts";
import type { ChatEvent } from "./protocol.ts";

const EVENTS = "events.jsonl";
const METADATA = "chat.json";

/** Well below a client's backlog, since a replay is sent in one go. */
const LARGEST_LOG = 4 * MEGABYTE;
const LONGEST_TEXT = 200_000;
const TRIMMED: ChatEvent = { type: "notice", text: "Earlier events of this conversation are no longer kept." };

interface ChatMetadata {
  missed: boolean;
  costUsd: number | null;
}

/** What the daemon keeps beside a conversation: its latest events, its cost, and whether anyone saw how it went. */
export class EventLog {
  private readonly file: string;
  private bytes: number;
  metadata: ChatMetadata;

  constructor(private readonly dir: string) {
    this.file = join(dir, EVENTS);
    this.metadata = readMetadata(dir);
    this.bytes = dropHalfLine(this.file);
  }

  events(): ChatEvent[] {
    return readJsonLines(this.file);
  }

  append(event: ChatEvent): void {
    const text = line(event);
    try {
      appendFileSync(this.file, text, { mode: 0o600 });
    } catch (error) {
      dropHalfLine(this.file);
      throw error;
    }
    this.bytes += Buffer.byteLength(text);
    if (this.bytes > LARGEST_LOG) this.trim();
  }

  updateMetadata(change: Partial<ChatMetadata>): void {
    const before = JSON.stringify(this.metadata);
    this.metadata = { ...this.metadata, ...change };
    const after = JSON.stringify(this.metadata);
    if (after !== before) writeAtomically(join(this.dir, METADATA), after);
  }

  private trim(): void {
    const all = readFileSync(this.file);
    const kept = all.subarray(all.indexOf("\n", all.length - LARGEST_LOG / 2) + 1);
    writeAtomically(this.file, Buffer.concat([Buffer.from(line(TRIMMED)), kept]), 0o600);
    this.bytes = statSync(this.file).size;
  }
}

function line(event: ChatEvent): string {
  return `${JSON.stringify(event, (_, value) => (typeof value === "string" ? clip(value, LONGEST_TEXT) : value))}\n`;
}

export function readMetadata(dir: string): ChatMetadata {
  // A power cut can leave it empty.
  const text = textOrEmpty(join(dir, METADATA));
  return text ? JSON.parse(text) : { missed: false, costUsd: null };
}

export function deleteEventLog(dir: string): void {
  for (const name of [EVENTS, METADATA]) rmSync(join(dir, name), { force: true });
}

/** What Pawl adds to the user's words, such as lessons. */
const ADDITIONS = /(^|\n\n)<pawl>\n.*<\/pawl>$/s;

/** The events that would have led to these messages, for a conversation that was held without the daemon. */
export function* eventsFromMessages(messages: Message[]): Generator<ChatEvent> {
  for (const message of messages) {
    const parts = message.content;
    if (isPause(message)) continue;
    if (message.role === "user") {
      const [words] = message.content;
      const text = words?.type === "text" ? words.text.replace(ADDITIONS, "") : "";
      if (text) yield { type: "prompt", text };
      continue;
    }
    let answer = "";
    for (const part of parts) {
      if (part.type === "text") {
        answer += part.text;
        yield { type: "text", text: part.text };
      } else if (part.type === "tool-call") {
        const { toolCallId: id, toolName: tool, input } = part;
        yield { type: "tool-call", id, tool, input, command: textAt(input, "command"), path: textAt(input, "path") };
      } else if (part.type === "tool-result") {
        const failed = part.output.type.startsWith("error");
        yield { type: "tool-result", id: part.toolCallId, output: textAt(part.output, "value") ?? "", failed };
      }
    }
    if (message.role === "assistant" && !parts.some(({ type }) => type === "tool-call")) {
      yield { type: "turn-end", ending: { reason: "completed" }, answer };
    }
  }
}

function textAt(object: unknown, key: string): string | undefined {
  const value: unknown = Reflect.get(Object(object), key);
  return typeof value === "string" ? value : undefined;
}
