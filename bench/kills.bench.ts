// 100 `kill -9`s at seeded random instants, each followed by the same command.
import { killRepeatedly } from "../test/support/kills.ts";
import { Project } from "../test/support/project.ts";
import { seeded } from "../test/support/random.ts";
import { scoredFiles } from "../test/support/scored.ts";
import { target } from "./figures.ts";

export default async function () {
  const repo = new Project(scoredFiles());
  try {
    const { faults, rows } = await killRepeatedly(repo, 100, seeded(1), 400);
    const interrupted = rows.filter((row) => row.status === "interrupted").length;
    console.log(`${rows.length} attempts, of which ${interrupted} were in flight at a kill`);
    for (const fault of faults) console.log(fault);
    target("broken promises after 100 kills", faults.length, "0", faults.length === 0);
  } finally {
    repo.remove();
  }
}
