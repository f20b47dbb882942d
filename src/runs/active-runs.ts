import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isLocked } from "../platform/lock.ts";
import { type Env, pawlHome } from "../platform/paths.ts";

/** The names of the runs that are running now, in any workspace. */
export function activeRuns(env: Env): string[] {
  const inside = (dir: string) => (existsSync(dir) ? readdirSync(dir) : []);
  const workspaces = join(pawlHome(env), "workspaces");
  return inside(workspaces).flatMap((workspace) => {
    const runs = join(workspaces, workspace, "runs");
    return inside(runs).filter((name) => isLocked(join(runs, name, "lock")));
  });
}
