import { existsSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { type Env, isInside, userHome } from "../platform/paths.ts";
import { readTextIfPresent } from "../platform/text-file.ts";
import type { Virtualenv } from "../toolchains/python/virtualenv.ts";

/** The variables that say where code is found. Any other, such as a path to data, means what the user set it to. */
const CODE_PATHS = [
  ...[
    "PATH",
    "PYTHONPATH",
    "VIRTUAL_ENV",
    "UV_PROJECT_ENVIRONMENT",
    "NODE_PATH",
    "npm_config_local_prefix",
    "INIT_CWD",
  ],
  ...["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"],
  ...["PKG_CONFIG_PATH", "GOWORK", "CLASSPATH", "PERL5LIB", "RUBYLIB", "BUNDLE_GEMFILE", "JULIA_PROJECT"],
];

/** Where Cargo builds in a checkout, when the user has it build all projects in one folder. */
export const CARGO_TARGET = "target";

/**
 * The user's environment as it would be had they cloned into `checkout`: what leads to code in their own tree leads to
 * the checkout's, and no build output is shared. It depends on which files are there, so a build can change it.
 */
export function environmentIn(checkout: string, env: Env, root: string, virtualenvs: Virtualenv[]): Env {
  function counterpart(path: string): string | undefined {
    if (!isAbsolute(path)) return undefined;
    const virtualenv = virtualenvs.find(({ original }) => isInside(original, path));
    if (virtualenv) return join(checkout, virtualenv.path, relative(virtualenv.original, path));
    return isInside(root, path) ? join(checkout, relative(root, path)) : undefined;
  }

  const repointed = CODE_PATHS.flatMap((name) => {
    const entries = env[name]?.split(delimiter).flatMap((entry) => {
      const own = counterpart(entry);
      // The command that is about to run may make the folder, as a set-up makes a virtualenv.
      if (own && /PATH$/.test(name) && !existsSync(own)) return [own, entry];
      return own && (existsSync(own) || /^(VIRTUAL_ENV|UV_)/.test(name)) ? own : entry;
    });
    return entries ? [[name, entries.join(delimiter)]] : [];
  });
  const target = sharesCargoTarget(env, root) ? join(checkout, CARGO_TARGET) : undefined;
  // Bytecode that is kept elsewhere would outlive the cleaning of a checkout.
  const { PYTHONPYCACHEPREFIX: _, ...rest } = env;
  return {
    ...rest,
    ...Object.fromEntries(repointed),
    ...(target && { CARGO_TARGET_DIR: target, CARGO_BUILD_BUILD_DIR: target }),
    PWD: checkout,
  };
}

export function sharesCargoTarget(env: Env, root: string): boolean {
  if (env.CARGO_TARGET_DIR || env.CARGO_BUILD_TARGET_DIR || env.CARGO_BUILD_BUILD_DIR) return true;
  if (!existsSync(join(root, "Cargo.toml"))) return false;
  const folders = [
    env.CARGO_HOME ?? join(userHome(env), ".cargo"),
    join(root, ".cargo"),
    join(dirname(root), ".cargo"),
  ];
  const settings = folders.flatMap((dir) =>
    ["config.toml", "config"].map((name) => readTextIfPresent(join(dir, name))),
  );
  return settings.some((text) => /^\s*(build\.)?(target|build)-dir\s*=\s*["'](\/|\.\.|\{)/m.test(text ?? ""));
}
