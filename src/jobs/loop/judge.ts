import { z } from "zod";
import type { JudgeContext } from "../../checkouts/judge-context.ts";
import type { Criteria } from "../../core/criteria.ts";
import type { Candidate, Judge } from "../../core/judge.ts";
import { count } from "../../core/text.ts";
import { type CheckResult, describeCheck, unmeasured } from "../../core/verdict.ts";
import type { Repository } from "../../platform/repository.ts";

const PASSING = "passing tests";
const NOTES =
  /(^|\/)\.?([a-z]+[-_.])?(progress|notes?|(change|work|dev)?logs?|journal|activity|status|history|todo|scratch(pad)?|learnings)[-_.\d]*\.(md|txt)$|\.log$/i;

/** A task loop has no metric: it keeps every change that passes the gates. */
export function loopJudge({ planPath }: Criteria, { repository, state, task }: JudgeContext): Judge {
  /** By commit, how many tests pass. */
  const passing = new Map<string, number | undefined>();
  let current: number | undefined;
  const passingIn = (checks: CheckResult[]) => checks.find(({ name }) => name === "tests")?.passed;

  return {
    async baseline(_incumbent, checks = []) {
      current = passingIn(checks);
      if (state.load() === undefined && current !== undefined) state.save(current);
    },
    follow: async () => {},

    async judge(candidate, _agentMs, checks) {
      const { changed, commit, item } = candidate;
      const results = checks.map(describeCheck);
      if (changed.length === 0)
        return { ...unmeasured("unchanged", ["the agent changed nothing", ...results].join("; ")), checks };
      const passed = passingIn(checks);
      passing.set(commit, passed);
      // Where all conditions held before, the run only goes on since something else is left to do.
      const conditions = checks.filter(({ name }) => name !== "check");
      const wasMet = conditions.length > 0 && task?.checks().every(({ name, failure }) => name === "check" || !failure);
      const unfinished = item || wasMet || conditions.some(({ failure }) => failure);
      const onlyNotes =
        Boolean(unfinished) && passed === current && (await onlyAddsNotes(repository, candidate, planPath));
      const what = onlyNotes ? "it only added notes, which is no progress" : `${count(changed.length, "file")} changed`;
      const reason = [what, ...results].join("; ");
      const scores: Record<string, number> = passed === undefined ? {} : { [PASSING]: passed };
      return { status: "kept", reason, feedback: { reason }, scores, comparisons: [], checks, onlyNotes };
    },

    kept(commit) {
      current = passing.get(commit);
      passing.clear();
    },

    standing() {
      if (current === undefined) return [];
      const start = z.number().catch(current).parse(state.load());
      return [{ metric: PASSING, direction: "maximize", holdout: false, start, current }];
    },

    async conclude(start, incumbent, checks) {
      const changes = await repository.git.run(["diff-tree", "-r", "--shortstat", start, incumbent]);
      const results = checks.filter(({ name }) => name !== "item").map(describeCheck);
      return [`In all: ${[changes.trim() || "no net change", ...results].join("; ")}.`];
    },
  };
}

/** Whether a change only appends to files that are named as a progress log or notes, or edits the plan. */
async function onlyAddsNotes(repository: Repository, { base, commit, changed }: Candidate, planPath?: string) {
  const others = changed.filter((path) => path !== planPath);
  if (!others.every((path) => NOTES.test(path))) return false;
  for (const path of others) {
    const [before = "", after] = await Promise.all([base, commit].map((side) => repository.read(side, path)));
    if (!after?.startsWith(before)) return false;
  }
  return true;
}
