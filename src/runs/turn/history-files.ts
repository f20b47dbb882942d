import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describeOutput } from "../../core/run-output.ts";
import { clip, joinLines } from "../../core/text.ts";
import type { Git } from "../../platform/git.ts";
import { privateDir } from "../../platform/paths.ts";
import { jsonLine, writeAtomically } from "../../platform/text-file.ts";
import type { OtherAttempts } from "../job.ts";
import type { Journal } from "../record/journal.ts";
import { commitLines, commitRows, type FinishedAttempt, refOf } from "../record/records.ts";

const DIFF_LIMIT = 100_000;
/** Workers are sent the files of so many attempts with each turn. */
const SENT_DETAILS = 30;

/** The agent's copy of the journal, to search. It is built from feedback alone, so it holds no holdout score. */
export class HistoryFiles {
  readonly dir: string;
  readonly file: string;
  /** What the attempts that are not yet judged say of themselves, kept up to date for the others to read. */
  readonly inFlightFile: string;
  /** The attempts of the repository's other experiments, as they were when this invocation began, if there are any. */
  readonly othersFile: string | undefined;
  private readonly assignments = new Map<number, string>();
  private readonly ideas = new Map<number, string[]>();
  readonly refs: [name: string, commit: string][] = [];

  constructor(
    private readonly journal: Journal,
    private readonly git: Git,
    private readonly parallel: boolean,
    others: OtherAttempts = { lines: [], refs: [] },
  ) {
    this.dir = privateDir(journal.dir, "handout");
    this.file = join(this.dir, "journal.jsonl");
    this.inFlightFile = join(this.dir, "in-flight.md");
    writeFileSync(this.inFlightFile, "");
    for (const attempt of this.rewrite()) this.refs.push([refOf(journal.name, attempt.n), attempt.commit]);
    const othersFile = join(this.dir, "other-experiments.jsonl");
    writeFileSync(othersFile, others.lines.join(""));
    if (others.lines.length > 0) this.othersFile = othersFile;
    this.refs.push(...others.refs);
  }

  get files(): string[] {
    return [this.file, this.inFlightFile, ...(this.othersFile ? [this.othersFile] : []), ...this.latestDetails()];
  }

  /** Writes the journal anew, as after the user has dropped or taken an attempt. */
  rewrite(): FinishedAttempt[] {
    const attempts = this.journal.finished();
    writeAtomically(this.file, attempts.map((attempt) => this.lineOf(attempt)).join(""));
    return attempts;
  }

  /** Tells the others what an agent was asked to look at, before it has said anything itself. */
  assign(n: number, assignment: string): void {
    if (!this.parallel) return;
    this.assignments.set(n, assignment);
    this.ideas.set(n, []);
    this.writeInFlight();
  }

  /** An agent's first words give its idea, and its latest where it has got to. */
  says(n: number, words: string): void {
    const said = this.ideas.get(n) ?? [];
    if (!this.parallel || said.includes(words)) return;
    const [first] = said;
    this.ideas.set(n, first ? [first, words] : [words]);
    this.writeInFlight();
  }

  drop(n: number): void {
    this.assignments.delete(n);
    if (this.ideas.delete(n)) this.writeInFlight();
  }

  inFlight(): string[] {
    return [...this.ideas].map(([n, words]) => {
      const assignment = this.assignments.has(n) ? ` (${this.assignments.get(n)})` : "";
      return `- #${n}${assignment}: ${words.join(" … ") || "has said nothing yet"}`;
    });
  }

  async add(attempt: FinishedAttempt): Promise<void> {
    this.drop(attempt.n);
    this.refs.push([refOf(this.journal.name, attempt.n), attempt.commit]);
    appendFileSync(this.file, this.lineOf(attempt));
    if (attempt.changed.length > 0) writeFileSync(this.detailsFile(attempt.n), await this.detailsOf(attempt));
  }

  private detailsFile(n: number): string {
    return join(this.dir, `attempt-${n}.txt`);
  }

  private latestDetails(): string[] {
    const latest = this.journal.finished({ last: SENT_DETAILS });
    return latest.map(({ n }) => this.detailsFile(n)).filter((file) => existsSync(file));
  }

  /** Its verdict, what failed, and each commit with its diff. One that holds a secret shows no diff. */
  private async detailsOf(attempt: FinishedAttempt): Promise<string> {
    const { n, summary, verdict } = attempt;
    const { commits = [], feedback } = verdict;
    const options = ["--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color", "--format=%ncommit %H%n%B"];
    const shown = commits.some(({ stop }) => stop?.gate === "secrets") ? [] : commits.map(({ commit }) => commit);
    const diffs =
      shown.length > 0 && (await this.git.ask(["-c", "core.bigFileThreshold=200k", "show", ...options, ...shown]));
    const runs = verdict.outputs?.flatMap((each) => [...describeOutput(each, 100), each.log]) ?? [];
    const outputs = new Set([feedback.output, ...commits.map(({ stop }) => stop?.output), ...runs]);
    const parts = [`#${n} ${verdict.status}: ${summary}`, feedback.reason, ...commitLines(n, commitRows(attempt))];
    return `${joinLines([...parts, ...outputs, diffs && clip(diffs, DIFF_LIMIT, 0.9)])}\n`;
  }

  private lineOf(attempt: FinishedAttempt): string {
    const { n, verdict, summary, changed, dropped, parent, stack } = attempt;
    const ref = refOf(this.journal.name, n);
    return jsonLine({
      n,
      status: verdict.status,
      summary,
      ...verdict.feedback,
      dropped,
      parent,
      stacked: stack?.members,
      commits: verdict.commits?.[1] && commitRows(attempt),
      ref,
      changed: changed.slice(0, 50),
    });
  }

  private writeInFlight(): void {
    writeAtomically(this.inFlightFile, `${this.inFlight().join("\n")}\n`);
  }
}
