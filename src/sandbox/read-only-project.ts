import { loadConfig } from "../platform/config.ts";
import { isInside, userHome, which } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";
import { followLinks, writablePaths } from "./places.ts";
import { bubblewrapProblem } from "./trial.ts";

/**
 * What to put before a program that has no sandbox and serves a run's agent in `checkout`, so that it cannot change the
 * user's own tree and repository. All else stays open to it. Empty outside a run, and where bubblewrap does not work.
 */
export async function readOnlyProject(workspace: Workspace, checkout: string): Promise<string[]> {
  const { env, root, repository } = workspace;
  const bwrap = which("bwrap", env);
  const [own, home] = [followLinks(checkout), followLinks(userHome(env))];
  if (!bwrap || !repository || own === followLinks(root)) return [];
  // In a repository of dotfiles, the user's tree is also where every program keeps its state.
  const guarded = [root, repository.commonDir].map((path) => followLinks(path)).filter((path) => !isInside(path, home));
  const writable = [own, ...writablePaths(loadConfig(workspace), workspace, own)];
  const args = [
    ...["--dev-bind", "/", "/", "--cap-drop", "CAP_SYS_ADMIN"],
    ...guarded.flatMap((path) => ["--ro-bind", path, path]),
    ...writable.flatMap((path) => ["--bind-try", path, path]),
    "--",
  ];
  return (await bubblewrapProblem(env, [...args, "/bin/sh", "-c", ":"])) ? [] : [bwrap, ...args];
}
