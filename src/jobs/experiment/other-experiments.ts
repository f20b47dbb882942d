import { stateSchema } from "../../measure/metric-state.ts";
import type { Repository } from "../../platform/repository.ts";
import { jsonLine } from "../../platform/text-file.ts";
import type { OtherAttempts } from "../../runs/job.ts";
import { type RunRecord, refOf } from "../../runs/record/records.ts";
import type { RunStore } from "../../runs/record/run-store.ts";
import type { Experiment } from "./doc.ts";

/** Workers are sent the file with every turn, and each commit once. */
const MOST_ATTEMPTS = 1000;

/** What the repository's other experiments have tried, the latest experiments first, for an agent to search. */
export async function otherExperiments(own: Experiment, store: RunStore, { git }: Repository): Promise<OtherAttempts> {
  const others: OtherAttempts = { lines: [], refs: [] };
  const runs = store.runs().filter(({ kind, name }) => kind === "experiment" && name !== own.name);
  if (runs.length === 0) return others;
  const listed = await git.run(["for-each-ref", "--format=%(refname) %(objectname)", "refs/pawl/"]);
  const commits = new Map(listed.split("\n").map((line) => [line.split(" ")[0], line.split(" ")[1]]));

  for (const run of runs) {
    const secret = showsHoldout(own, run, store);
    for (const attempt of store.finished(run.name, { last: MOST_ATTEMPTS - others.lines.length })) {
      const { n, verdict, summary, changed, dropped } = attempt;
      if (changed.length === 0) continue;
      const ref = refOf(run.name, n);
      const commit = commits.get(ref);
      if (commit) others.refs.push([ref, commit]);
      const { reason, inconclusive } = verdict.feedback;
      const outcome = secret ? {} : { status: verdict.status, reason, inconclusive, dropped };
      const where = { ref: commit && ref, changed: changed.slice(0, 20) };
      others.lines.push(jsonLine({ experiment: run.name, n, summary, ...outcome, ...where }));
    }
  }
  return others;
}

/** Whether the other run's verdicts speak openly of a metric, by name or by command, that this one holds out. */
function showsHoldout({ metrics }: Experiment, other: RunRecord, store: RunStore): boolean {
  const tracks = stateSchema.safeParse(store.judgeState(other.name)).data?.incumbent.tracks ?? [];
  return other.standing.some(({ metric, holdout }) => {
    const command = tracks.find(({ name }) => name === metric)?.command;
    return !holdout && metrics.some((own) => own.holdout && (own.name === metric || own.command === command));
  });
}
