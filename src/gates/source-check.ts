import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import { isManifest } from "../checkouts/setup.ts";
import type { Criteria } from "../core/criteria.ts";
import { asUser } from "../platform/commits.ts";
import { gitAt } from "../platform/git.ts";
import type { Env } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import { toolchainOf } from "../toolchains/file-kinds.ts";
import type { Gate } from "./gate.ts";
import { protectionOf } from "./protection/protection.ts";

// A command may run some other copy of the code than its checkout's: an installed one, or the user's own by an absolute
// path. Then every candidate scores the same, and every broken one passes. It shows when the sources are destroyed.

/** A command that fails without its own tests or settings may still run the wrong code. */
const HARNESS = /(^|[/._-])(tests?|specs?|bench\w*|conftest|setup|config|scripts?|examples?)([/._-]|$)/i;
const REGULAR_FILE = /^(100\d+) blob \w+\t(.*)$/s;
/** Valid in no language. */
const GARBAGE = ")( Pawl checks that the code of this checkout is what runs.\n";

/** Warns of each command that does not notice when the incumbent's sources are destroyed, and returns their names. */
export async function checkSourcesAreUsed(
  criteria: Criteria,
  context: JudgeContext,
  incumbent: string,
  users: Pick<Gate, "unaffectedBy">[],
): Promise<string[] | undefined> {
  const { repository, checkouts, report } = context;
  if (criteria.metrics.length === 0 && !criteria.checks?.check && !criteria.tests) return undefined;
  const protection = await protectionOf(criteria, repository)(incumbent);
  const isEditable = async (path: string) =>
    !(await protection.violation({ base: incumbent, commit: incumbent, changed: [path] }));
  const broken = await withoutSources(repository, checkouts[0].env, incumbent, isEditable);
  if (!broken) return undefined;
  report.activity("checking that the checkout's code is what runs");
  async function findUnaffected(broken: string): Promise<string[]> {
    const names: string[] = [];
    for (const checkout of checkouts) if (checkout.commit === broken) checkout.invalidate();
    for (const user of users) names.push(...((await user.unaffectedBy?.(broken, incumbent)) ?? []));
    return names;
  }

  // A set-up that first ran on the broken commit would install that, and so hide that it installs anything.
  if (criteria.checkout.setup) for (const checkout of checkouts) await checkout.prepare(incumbent, context.signal);
  let unaffected = await findUnaffected(broken);
  if (unaffected.length > 0 && criteria.checkout.setup && !checkouts[0].setupEachCommit) {
    // Set-up may have installed or built a copy of the sources, as `pip install .` does.
    checkouts[0].setupEachCommit = `${unaffected[0]} runs the code as it was at set-up`;
    const still = await findUnaffected(broken);
    if (still.length === unaffected.length) checkouts[0].setupEachCommit = undefined;
    unaffected = still;
  }
  // The broken build may have written outside its checkout.
  if (criteria.checkout.build) for (const checkout of checkouts) checkout.invalidate();
  if (checkouts[0].setupEachCommit)
    report.say(`Set-up runs again for every commit, since ${checkouts[0].setupEachCommit}.`);
  for (const name of unaffected) {
    report.warn(
      `${name} gives the same result when the checkout's sources are destroyed, so it may not run them, and no change would show. ` +
        "Look for an absolute path or an installed copy of the project, and use paths from the repository's root.",
    );
  }
  return unaffected;
}

/** A commit on no branch, in which the sources among the editable files hold garbage. Undefined if there are none. */
export async function withoutSources(
  repository: Repository,
  env: Env,
  base: string,
  isEditable: (path: string) => boolean | Promise<boolean>,
) {
  const editable: { mode: string; path: string }[] = [];
  for (const entry of await repository.git.list(["ls-tree", "-r", "-z", base])) {
    const [, mode, path] = REGULAR_FILE.exec(entry) ?? [];
    if (!mode || !path || isManifest(path) || basename(path).startsWith(".git")) continue;
    if (await isEditable(path)) editable.push({ mode, path });
  }
  const sources = editable.filter(({ path }) => toolchainOf(path) && !HARNESS.test(path));
  const files = sources.length > 0 ? sources : editable;
  if (files.length === 0) return undefined;

  const index = join(tmpdir(), `pawl-index-${randomUUID()}`);
  const git = gitAt(repository.root, env, {
    GIT_INDEX_FILE: index,
    GIT_OBJECT_DIRECTORY: join(repository.commonDir, "objects"),
  });
  try {
    const blob = await git.run(["hash-object", "-w", "--stdin"], GARBAGE);
    await git.run(["read-tree", base]);
    await git.run(
      ["update-index", "-z", "--index-info"],
      files.map(({ mode, path }) => `${mode} ${blob}\t${path}\0`).join(""),
    );
    const tree = await git.run(["write-tree", "--missing-ok"]);
    return await git.run([...(await asUser(repository)), "commit-tree", tree, "-p", base], "Destroy the sources\n");
  } finally {
    rmSync(index, { force: true });
  }
}
