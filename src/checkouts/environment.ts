import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join, relative } from "node:path";
import { type Env, isInside } from "../platform/paths.ts";
import { ENVIRONMENTS } from "../toolchains/all.ts";
import type { LocalEnvironment } from "../toolchains/toolchain.ts";

const INSTALL_PATHS = ENVIRONMENTS.flatMap(({ installPaths }) => installPaths ?? []);
/** The variables that say where code is found. Any other, such as a path to data, means what the user set it to. */
const CODE_PATHS = [
  "PATH",
  "LD_LIBRARY_PATH",
  "DYLD_LIBRARY_PATH",
  ...ENVIRONMENTS.flatMap(({ codePaths }) => codePaths ?? []),
];

/** The user's environment, with what only the toolchains' own programs can tell of it. */
export async function completeEnvironment(root: string, env: Env): Promise<Env> {
  const found = await Promise.all(ENVIRONMENTS.map(({ discover }) => discover?.(root, env)));
  return Object.assign({}, env, ...found);
}

/**
 * The user's environment as it would be had they cloned into `checkout`: what leads to code in their own tree leads to
 * the checkout's, and no build output is shared. It depends on which files are there, so a build can change it.
 */
export function environmentIn(checkout: string, env: Env, root: string, locals: LocalEnvironment[]): Env {
  function counterpart(path: string): string | undefined {
    if (!isAbsolute(path)) return undefined;
    const local = locals.find(({ original }) => isInside(original, path));
    if (local) return join(checkout, local.path, relative(local.original, path));
    return isInside(root, path) ? join(checkout, relative(root, path)) : undefined;
  }

  const repointed = [...CODE_PATHS, ...INSTALL_PATHS].flatMap((name) => {
    const entries = env[name]?.split(delimiter).flatMap((entry) => {
      const own = counterpart(entry);
      // The command that is about to run may make the folder, as a set-up does.
      if (own && /PATH$/.test(name) && !existsSync(own)) return [own, entry];
      return own && (existsSync(own) || INSTALL_PATHS.includes(name)) ? own : entry;
    });
    return entries ? [[name, entries.join(delimiter)]] : [];
  });
  const own = ENVIRONMENTS.map(({ inCheckout }) => inCheckout?.(checkout, root, env));
  return Object.assign({}, env, Object.fromEntries(repointed), ...own, { PWD: checkout });
}
