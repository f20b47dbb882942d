import { existsSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { type Env, isInside, userHome } from "../../platform/paths.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import { reportingStages } from "../../shell/pipelines.ts";
import type { Environment } from "../toolchain.ts";
import { parseScripts } from "./scripts.ts";

export const environment: Environment = {
  codePaths: ["NODE_PATH", "npm_config_local_prefix", "INIT_CWD"],
  forCommand: scriptShell,
  workspacePackageIn,
};

/** Has npm and pnpm start the package's scripts through a shell that reports on their pipelines too. */
function scriptShell(command: string, dir: string, env: Env): Env {
  if (!/\bp?npm\b/.test(command) || !existsSync(join(dir, ".git"))) return {};
  const scripts = [...parseScripts(readTextIfPresent(join(dir, "package.json"))).values()];
  const rewrite = (script: string) => reportingStages(script, { root: dir, folders: [dir] });
  const piped = scripts.filter((script) => rewrite(script) !== script);
  const settings = [dir, userHome(env)].map((folder) => readTextIfPresent(join(folder, ".npmrc")));
  if (piped.length === 0 || env.npm_config_script_shell || settings.join().includes("script-shell")) return {};
  const cases = piped.map((script) => `${shellQuote(script)}) exec /bin/sh -c ${shellQuote(rewrite(script))};;`);
  const shell = join(dir, ".git", "pawl-script-shell");
  // An earlier command may have left a link there.
  rmSync(shell, { force: true, recursive: true });
  writeFileSync(shell, `#!/bin/sh\ncase "$2" in\n${cases.join("\n")}\nesac\nexec /bin/sh "$@"\n`, { mode: 0o755 });
  return { npm_config_script_shell: shell };
}

function workspacePackageIn(root: string, path: string): string | undefined {
  if (basename(path) !== "node_modules") return undefined;
  const modules = realpathSync(join(root, path));
  const names = readdirSync(modules).flatMap((name) =>
    name.startsWith("@") ? readdirSync(join(modules, name)).map((inner) => `${name}/${inner}`) : name,
  );
  return names.find((name) => {
    const real = existsSync(join(modules, name)) ? realpathSync(join(modules, name)) : modules;
    return isInside(root, real) && !relative(root, real).split("/").includes("node_modules");
  });
}
