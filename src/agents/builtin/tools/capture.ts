import { wholeCharacters } from "../../../core/text.ts";
import { BODY_LIMIT, HEAD_SHARE, Spill } from "./cut.ts";

/** Takes a command's output as it comes. Only its two ends stay in memory, and only long output goes to disk. */
export class Capture {
  private length = 0;
  private head = "";
  private tail = "";
  private readonly spill: Spill;

  constructor(spillDir: string) {
    this.spill = new Spill(spillDir);
  }

  add(text: string): void {
    this.length += text.length;
    if (this.length <= BODY_LIMIT) {
      this.tail += text;
      return;
    }
    const recent = this.tail + text;
    this.spill.add(this.head ? text : recent);
    this.head ||= recent.slice(0, BODY_LIMIT * HEAD_SHARE);
    this.tail = recent.slice(-BODY_LIMIT * (1 - HEAD_SHARE));
  }

  text(): string {
    if (!this.head) return this.tail.trimEnd();
    const ends = `${this.head}\n[… ${this.length} characters in all …]\n${this.tail.trimEnd()}`;
    return `${wholeCharacters(ends)}\n${this.spill.note}`;
  }
}
