import { formatDuration, MINUTE, SECOND } from "./duration.ts";

/** Tells of work that takes a while, for a user who has no live view: once after `patienceMs`, and then each minute. */
export class SlowSteps {
  private current: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    private readonly say: (text: string) => void,
    private readonly patienceMs = 3 * SECOND,
  ) {}

  /** Each step ends the one before. */
  begin(step: string | undefined): void {
    clearTimeout(this.timer);
    this.current = step;
    if (step === undefined || this.isStopped) return;
    const started = Date.now();
    const tell = (text: string) => {
      this.say(`… ${text}`);
      this.timer = setTimeout(() => tell(`${step}, for ${formatDuration(Date.now() - started)} now`), MINUTE).unref();
    };
    this.timer = setTimeout(() => tell(step), this.patienceMs).unref();
  }

  /** A step inside the current one, which goes on afterwards. */
  async during<T>(step: string, work: () => Promise<T>): Promise<T> {
    const outer = this.current;
    this.begin(step);
    return work().finally(() => this.current === step && this.begin(outer));
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }
}
