import type { Message } from "../../../models/model.ts";
import { describeFocus, type Focus, focusOf } from "./focus.ts";

/** Lessons for a request, as a Markdown list under headings. */
export type Recall = (request: string) => Promise<{ text: string; ids: string[] }>;

/** Writes the message that starts each turn, and remembers what it has shown. */
export class Openings {
  focus: Focus = { paths: [], symbols: [] };
  readonly lessonIds = new Set<string>();
  private readonly shownLines = new Set<string>();

  constructor(private readonly recall?: Recall) {}

  async write(request: string, notes: string[]): Promise<Message> {
    this.focus = focusOf(request);
    const added = [describeFocus(this.focus), await this.newLessons(request), ...notes].filter(Boolean);
    const text = added.length > 0 ? `${request}\n\n<pawl>\n${added.join("\n\n")}\n</pawl>` : request;
    return { role: "user", content: [{ type: "text", text }] };
  }

  /** The lessons that the conversation holds. */
  get shown(): string {
    return [...this.shownLines].join("\n").trim();
  }

  /** After a summary, which may have dropped them, lessons are shown afresh. */
  forgetLessons(): void {
    this.shownLines.clear();
  }

  private async newLessons(request: string): Promise<string> {
    const { text = "", ids = [] } = (await this.recall?.(request)) ?? {};
    for (const id of ids) this.lessonIds.add(id);
    const lines = text.split("\n");
    if (lines.every((line) => this.shownLines.has(line))) return "";
    const kept = lines.filter((line) => !(line.startsWith("- ") && this.shownLines.has(line)));
    for (const line of lines) this.shownLines.add(line);
    return kept.join("\n");
  }
}
