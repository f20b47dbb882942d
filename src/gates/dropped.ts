import type { Candidate } from "../core/judge.ts";
import { oneLine } from "../core/text.ts";
import { unmeasured } from "../core/verdict.ts";
import type { CreateGate } from "./gate.ts";

/** Rejects a candidate that brings back a change which the user has dropped. */
export const droppedGate: CreateGate = (_, { repository }) => {
  async function holds(commit: string, change: Pick<Candidate, "base" | "commit">): Promise<boolean> {
    const applied = await repository.rebase(change, commit, "A dropped keep");
    return applied !== undefined && repository.git.agree(commit, applied);
  }

  return {
    async check({ base, commit, changed, dropped = [] }) {
      for (const change of dropped) {
        if (!change.changed.some((path) => changed.includes(path))) continue;
        if (!(await repository.resolve(change.commit))) continue;
        if (!(await holds(commit, change)) || (await holds(base, change))) continue;
        const reason = `it brings back #${change.number}, which the user dropped: ${oneLine(change.reason)}`;
        return { stop: unmeasured("rejected", reason) };
      }
      return {};
    },
  };
};
