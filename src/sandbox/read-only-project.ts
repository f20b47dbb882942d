import { loadConfig } from "../platform/config.ts";
import { isInside, userHome, which } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";
import { followLinks, writablePaths } from "./places.ts";
import { bubblewrapProblem } from "./trial.ts";

/**
 * What to put before a program that has no sandbox and serves a run's agent in `checkout`, so that it cannot change the
 * user's own tree and repository. It includes the bubblewrap `launcher` that the program has already, and is only that
 * outside a run, or where bubblewrap does not work.
 */
export async function readOnlyProject(
  workspace: Workspace,
  checkout: string,
  { writable = [], launcher = [] }: { writable?: string[]; launcher?: string[] } = {},
): Promise<string[]> {
  const { env, root, repository } = workspace;
  const bwrap = which("bwrap", env);
  const [own, home] = [followLinks(checkout), followLinks(userHome(env))];
  if (!bwrap || !repository || own === followLinks(root)) return launcher;
  // In a repository of dotfiles, the user's tree is also where every program keeps its state.
  const guarded = [root, repository.commonDir].map((path) => followLinks(path)).filter((path) => !isInside(path, home));
  const open = [own, ...writable, ...writablePaths(loadConfig(workspace), workspace, own)];
  const args = [
    ...["--dev-bind", "/", "/", "--cap-drop", "CAP_SYS_ADMIN"],
    ...guarded.flatMap((path) => ["--ro-bind", path, path]),
    ...open.flatMap((path) => ["--bind-try", path, path]),
    // Its mounts but the first, of the root. One bubblewrap cannot always start inside another.
    ...launcher.slice(launcher.indexOf("/") + 2, -1),
    "--",
  ];
  return (await bubblewrapProblem(env, [...args, "/bin/sh", "-c", ":"])) ? launcher : [bwrap, ...args];
}
