import { appendFileSync } from "node:fs";
import { messageOf } from "../../../core/errors.ts";
import { wholeCharacters } from "../../../core/text.ts";
import { BODY_LIMIT, HEAD_SHARE, newSpillPath, savedNote } from "./cut.ts";

/** Takes a command's output as it comes. Only its two ends stay in memory, and only long output goes to disk. */
export class Capture {
  private length = 0;
  private head = "";
  private tail = "";
  private path: string | undefined;
  private fault: string | undefined;

  constructor(private readonly spillDir: string) {}

  add(text: string): void {
    this.length += text.length;
    if (this.length <= BODY_LIMIT) {
      this.tail += text;
      return;
    }
    const recent = this.tail + text;
    this.save(this.head ? text : recent);
    this.head ||= recent.slice(0, BODY_LIMIT * HEAD_SHARE);
    this.tail = recent.slice(-BODY_LIMIT * (1 - HEAD_SHARE));
  }

  text(): string {
    if (!this.head) return this.tail.trimEnd();
    const note = this.path && !this.fault ? savedNote(this.path) : `[The whole could not be saved: ${this.fault}]`;
    const ends = `${this.head}\n[… ${this.length} characters in all …]\n${this.tail.trimEnd()}`;
    return `${wholeCharacters(ends)}\n${note}`;
  }

  /** A full disk must not cost the model the result of a command that has already had its effects. */
  private save(text: string): void {
    if (this.fault) return;
    try {
      this.path ??= newSpillPath(this.spillDir);
      appendFileSync(this.path, text);
    } catch (error) {
      this.fault = messageOf(error);
    }
  }
}
