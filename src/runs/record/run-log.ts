import type { Reporter } from "../../core/reporter.ts";
import { SlowSteps } from "../../core/slow-steps.ts";
import type { Journal } from "./journal.ts";
import type { LineListener, LogLine } from "./records.ts";

/** What a run tells the user, both at once and through the store. */
export class RunLog implements Reporter {
  private readonly warned = new Set<string>();
  private latestActivity = "";
  /** Until the first attempt, slow work is told in lines too. */
  readonly start = new SlowSteps((text) => this.listener("info", text));
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly journal: Journal,
    private readonly listener: LineListener,
  ) {}

  readonly say = (text: string) => this.add("info", text);
  readonly warn = (text: string) => this.add("warning", text);

  readonly warnOnce = (text: string) => {
    if (!this.warned.has(text)) this.warn(text);
    this.warned.add(text);
  };

  /** Saved a moment later, since an agent can print thousands of lines a second. */
  activity(text: string): void {
    this.latestActivity = text;
    this.start.begin(text);
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      if (!this.journal.record.invocation.ended) this.journal.tryUpdateInvocation({ activity: this.latestActivity });
    }, 100);
  }

  close(): void {
    this.start.stop();
    clearTimeout(this.timer);
  }

  private add(level: LogLine["level"], text: string): void {
    this.listener(level, text);
    this.journal.store.log(this.journal.name, level, text, Date.now());
  }
}
