import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkRepository } from "../../src/checkouts/check-repository.ts";
import { Clone } from "../../src/checkouts/clone.ts";
import { snapshot } from "../../src/checkouts/snapshot.ts";
import { requireRepository } from "../../src/platform/repository.ts";

/** A checkout of a project, driven as a run would but with no run. Only `src/` may be edited. */
export async function checkoutOf(repo) {
  const repository = await requireRepository(repo.dir, repo.env);
  const home = mkdtempSync(join(repo.base, "checkout-"));
  const [dir, state] = [join(home, "files"), join(home, "state")];
  const open = () => Clone.open(repository, dir, state, repo.env);
  const clone = await open();
  const base = repo.git("rev-parse", "HEAD");
  const rules = { isPrivate: () => false, isProtected: (path) => !path.startsWith("src/") };
  const sh = (script) =>
    execFileSync("sh", ["-ec", script], { cwd: dir, env: repo.env, encoding: "utf8", stdio: "pipe" });
  return {
    clone,
    sh,
    check: () => checkRepository(repository),
    /** Runs a script, which must succeed, as an agent's turn on HEAD, and gives the snapshot. */
    async attempt(script) {
      await clone.reset(base);
      sh(script);
      return snapshot(clone, base, "Attempt", rules);
    },
    /** Takes the last turn's snapshot again, as a later invocation would. */
    async resume({ damageIndex = false } = {}) {
      const index = join(state, "git", "index");
      if (damageIndex) writeFileSync(index, readFileSync(index).fill(0, 30, 90));
      return snapshot(await open(), base, "Attempt", rules);
    },
  };
}
