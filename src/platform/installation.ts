import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import { readTextIfPresent } from "./text-file.ts";

export interface Update {
  cwd: string;
  steps: [program: string, ...args: string[]][];
}

/** How to update the Pawl in `root` from where it came. Never by a package name, which a stranger could own. */
export function updateSteps(root: string, from: string | undefined): Update {
  if (existsSync(join(root, ".git"))) {
    return {
      cwd: root,
      steps: [
        ["git", "pull", "--ff-only", ...(from ? ["--", from] : [])],
        ["npm", "ci"],
      ],
    };
  }
  // Written by scripts/record-source.js. A git source is recorded with the commit that it resolved to.
  const source =
    from ??
    readTextIfPresent(join(root, "installed-from"))
      ?.trim()
      .replace(/#[0-9a-f]{40}$/, "");
  if (!source)
    throw new UsageError(
      "Pawl does not know where it was installed from. Say where: pawl update --from GIT-URL-OR-TARBALL",
    );
  const spec = existsSync(source) ? resolve(source) : source;
  if (!existsSync(source) && !/^(file:|git(\+\w+)?:\/\/|https?:\/\/|github:)/.test(source)) {
    throw new UsageError(`"${source}" is neither a git URL nor a tarball. Pawl is not updated by a package name.`);
  }
  const holder = dirname(dirname(root));
  const where = existsSync(join(holder, "package.json")) ? [] : ["--global", "--prefix", dirname(holder)];
  return { cwd: holder, steps: [["npm", "install", "--install-links", ...where, spec]] };
}
