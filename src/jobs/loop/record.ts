import { z } from "zod";
import type { TaskRecord } from "../../core/judge.ts";
import type { CheckResult } from "../../core/verdict.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Journal } from "../../runs/record/journal.ts";
import type { FinishedAttempt } from "../../runs/record/records.ts";
import type { Filter } from "../../runs/record/run-store.ts";

const part = z.object({ title: z.string(), text: z.string(), check: z.string().optional() });

const stateSchema = z.object({
  /** Whether some of the user's tests were reported as failing before the run had changed anything. */
  testsFailedAtStart: z.boolean().optional(),
  /** What the last audit found missing, and the last attempt before it. */
  audit: z.object({ after: z.number(), gaps: z.array(z.string()) }).optional(),
  /** The result with which the run was done, and a digest of the task as it read then. */
  accepted: z.object({ commit: z.string(), task: z.string(), audited: z.boolean() }).optional(),
  /** The items that stalled, as they read then. One without parts could not be split. */
  splits: z.array(z.object({ key: z.string(), text: z.string(), parts: z.array(part) })).default([]),
});

type LoopState = z.infer<typeof stateSchema>;
export type Part = z.infer<typeof part>;

/** A loop's view of its run's record. Before `open`, that is empty. */
export class LoopRecord implements TaskRecord {
  private opened: Journal | undefined;
  private users: { key: string; commit: string } | undefined;

  constructor(
    private readonly repository: Repository,
    readonly itemChecks: () => string[],
  ) {}

  open(journal: Journal): void {
    this.opened = journal;
  }

  get journal(): Journal {
    if (!this.opened) throw new Error("the loop's record is not open");
    return this.opened;
  }

  get state(): LoopState {
    return stateSchema.parse(this.opened?.record.jobState ?? {});
  }

  update(change: Partial<LoopState>): void {
    this.journal.update({ jobState: { ...this.state, ...change } });
  }

  /** Those since the branch's start, oldest first. */
  attempts(filter?: Filter): FinishedAttempt[] {
    return this.opened?.sinceStart(filter) ?? [];
  }

  start(): string {
    return this.journal.record.start;
  }

  checks(): CheckResult[] {
    return this.journal.record.checks ?? [];
  }

  /** Whatever changed between two keeps is the user's doing. */
  async usersCommit(incumbent: string): Promise<string> {
    const keeps = this.attempts({ status: "kept" });
    const ends = [...keeps.map(({ base }) => base), incumbent];
    const changes = [this.start(), ...keeps.map(({ commit }) => commit)]
      .map((from, index) => [from, ends[index] ?? from])
      .filter(([from, to]) => from !== to);
    if (changes.length === 0) return this.start();
    const key = JSON.stringify([this.start(), changes]);
    if (this.users?.key === key) return this.users.commit;

    let commit = this.start();
    for (const change of changes) {
      const fields = await this.repository.git.list(["diff-tree", "-r", "-z", "--raw", "--no-renames", ...change]);
      const files = fields.flatMap((entry, index) => {
        const [, mode = "", , id = "", status] = entry.split(" ");
        return index % 2 === 0 ? [[fields[index + 1] ?? "", status === "D" ? undefined : { mode, id }] as const] : [];
      });
      commit = await this.repository.withFiles(commit, new Map(files));
    }
    this.users = { key, commit };
    return commit;
  }
}
