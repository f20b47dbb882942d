import { clip } from "../core/text.ts";
import { TOOLCHAINS } from "../toolchains/all.ts";

/** How test runners and compilers begin to tell of a failure. */
const FAILURES = [
  /^\s*(not ok\b|FAIL(ED|URE)?\b|ERROR\b|[✖✗✘×●] |\d+\) \S)|\b(\w+Error|error):/,
  ...TOOLCHAINS.flatMap(({ failureStart }) => failureStart ?? []),
];
const LINES_AFTER = 14;
const MOST_LINES = 200;

/** Finds the failures in a command's output, wherever they are, since its end often holds only totals. */
export class FailureExcerpt {
  private readonly lines: string[] = [];
  private following = 0;

  read(line: string): void {
    if (this.lines.length >= MOST_LINES) return;
    if (FAILURES.some((start) => start.test(line.slice(0, 500)))) this.following = LINES_AFTER + 1;
    if (this.following === 0) return;
    if (line.trim()) this.lines.push(line.slice(0, 300));
    this.following--;
  }

  /** `output` is the end of stdout and stderr together. It is searched if stdout held no failure. */
  text(output: string, limit: number): string {
    if (output.length <= limit) return output;
    if (this.lines.length === 0) for (const line of output.split("\n")) this.read(line);
    if (this.lines.length === 0) return clip(output, limit, 0.2);
    const failures = this.lines.join("\n").slice(0, limit * 0.75);
    return `${failures}\n[…]\n${output.slice(failures.length - limit).replace(/^.*\n/, "")}`;
  }
}
