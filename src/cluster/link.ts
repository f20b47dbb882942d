import type { Agent } from "../agents/agent.ts";
import type { Metric } from "../runs/experiment/experiment.ts";
import type { Journal } from "../runs/journal.ts";
import type { RunBase } from "../runs/run.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { AgentSpec, Progress, RunKey } from "./protocol.ts";
import type { Remote } from "./remote.ts";

/** An invocation, and its two ways to the workers. */
export interface Link {
  run: RunBase;
  key: RunKey;
  dispatcher: Dispatcher;
  remote: Remote;
  metrics: Metric[];
  specOf(agent: Agent): AgentSpec;
}

/** Follows one step's progress: counts what it has spent since the last look, and tells when it changes hands. */
export function follower(journal: Journal, subject: string): (progress: Progress) => void {
  const counted: Pick<Progress, "billed" | "notional"> = { billed: null, notional: null };
  let worker: string | undefined;
  return (progress) => {
    for (const kind of ["billed", "notional"] as const) {
      const [total, before] = [progress[kind], counted[kind]];
      if (total === null || (before !== null && total <= before)) continue;
      journal.spend(kind, total - (before ?? 0));
      counted[kind] = total;
    }
    if (worker && worker !== progress.worker) {
      journal.warn(`Worker ${worker} dropped ${subject}, and ${progress.worker} has started it again.`);
    }
    worker = progress.worker;
    if (progress.activity) journal.activity(`${subject} on ${worker}: ${progress.activity}`);
  };
}
