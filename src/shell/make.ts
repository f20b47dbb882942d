// GNU Make expands a recipe only as it runs it, so that is when its pipelines are rewritten.

import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../core/text.ts";
import { type Env, isFile, packageFile } from "../platform/paths.ts";
import { writeAtomically } from "../platform/text-file.ts";

/** Has every make that a command starts, however deep, report on the pipelines of its recipes. */
export function reportingRecipes(command: string, root: string, env: Env): Env {
  const [prelude, wrapper] = [join(root, ".git", "pawl-prelude.mk"), join(root, ".git", "pawl-recipe")];
  // Make splits these paths at spaces.
  if (!lstatSync(join(root, ".git"), { throwIfNoEntry: false })?.isDirectory() || /[^\w/.@+-]/.test(root)) return {};
  const makefile = ["GNUmakefile", "makefile", "Makefile"].map((name) => join(root, name)).find(isFile);
  if (!makefile && !/\bg?make\b/.test(command)) return {};
  const flags = makefile && /^\.POSIX:/m.test(readFileSync(makefile, "latin1")) ? "-ec" : "-c";
  // The makefile's own shell runs the wrapper, and is run by it. `$@` is empty for a `$(shell …)` outside recipes.
  writeAtomically(
    prelude,
    `.SHELLFLAGS = $(if $(and $@,$(filter %sh,$(SHELL))),${wrapper} '$(SHELL)') ${flags}\nMAKEFILE_LIST := $(filter-out ${prelude},$(MAKEFILE_LIST))\n`,
  );
  const rewrite = [process.execPath, packageFile("dist", "recipe.js"), root].map(shellQuote).join(" ");
  writeAtomically(
    wrapper,
    `case $3 in *[!\\|]\\|[!\\|]*|*.sh|*.sh[!a-z]*)
  pawl_recipe=$(NODE_OPTIONS= ${rewrite} "$3" 2>/dev/null </dev/null) && exec $1 $2 "$pawl_recipe"
esac
exec $1 $2 "$3"
`,
  );
  return { MAKEFILES: [env.MAKEFILES, prelude].filter(Boolean).join(" ") };
}
