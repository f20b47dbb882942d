// A command may run some other copy of the code than its checkout's: an installed one, or the user's own by an absolute
// path. Then every candidate scores the same, and every broken one passes. It shows when the sources are destroyed.

import { basename } from "node:path";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { Criteria } from "../core/criteria.ts";
import { isBenchmark } from "../core/metric.ts";
import { RunStopped } from "../core/stop.ts";
import { configuresRunner, isSetupInput, mayConfigureRunner, toolchainOf } from "../toolchains/file-kinds.ts";
import { type Gate, TEST_COMMAND } from "./gate.ts";
import { protectionOf } from "./protection/protection.ts";

/** A command that fails without its own tests or settings may still run the wrong code. */
const HARNESS = /(^|[/._-])(tests?|specs?|bench\w*|setup|config|scripts?|examples?)([/._-]|$)/i;
const REGULAR_FILE = /^(100\d+) blob \w+\t(.*)$/s;
/** Valid in no language. */
const GARBAGE = ")( Pawl checks that the code of this checkout is what runs.\n";

export interface SourceCheck extends Pick<JudgeContext, "repository" | "checkouts" | "signal" | "report"> {
  criteria: Criteria;
  commit: string;
  /** The files that a comparison is about. They count as editable, and are destroyed first. */
  changed?: string[];
}

interface Findings {
  /** The commands that do not notice when the sources are destroyed. */
  unaffected: string[];
  /** The test command, or all of the metrics, if they do not notice even when every editable file is. */
  cannotFail: string[];
}

/** Stops an experiment whose checks cannot fail. Warns of the other commands that miss the sources, and returns their names. */
export async function checkSourcesAreUsed(
  criteria: Criteria,
  context: JudgeContext,
  incumbent: string,
  users: Pick<Gate, "unaffectedBy">[],
): Promise<string[] | undefined> {
  if (criteria.metrics.length === 0 && !criteria.checks?.check && !criteria.tests) return undefined;
  const findings = await findUnaffected({ ...context, criteria, commit: incumbent }, async (broken) => {
    const names: string[] = [];
    // The metrics come first, since tests may leave files in the checkout.
    for (const user of users.toReversed()) names.push(...((await user.unaffectedBy?.(broken, incumbent)) ?? []));
    return names;
  });
  if (!findings) return undefined;
  if (findings.cannotFail.length > 0) {
    const cure = `If no editable file is meant to matter to it, take it out of the doc or change "edit". Then run the same command again.`;
    throw new RunStopped("metric-failed", `${describeCannotFail(findings.cannotFail)} ${cure}`);
  }
  for (const name of findings.unaffected)
    context.report.warn(
      `${name} gives the same result when the checkout's sources are destroyed, so it may not run them, and no change would show. ${CURE}`,
    );
  return findings.unaffected;
}

export const CURE =
  "Look for an absolute path, an installed copy of the project or a missing build, and use paths from the repository's root.";

export function describeCannotFail(names: string[]): string {
  return `Even with every editable file destroyed, the result of ${names.join(" and ")} stays the same, so no change could show. ${CURE}`;
}

/**
 * `unaffectedBy` is called when `checkouts[1]` holds a destroyed commit, built, and names the commands that behave as before.
 * Usually that takes one build. Undefined if there is nothing to destroy.
 */
export async function findUnaffected(
  check: SourceCheck,
  unaffectedBy: (broken: string) => Promise<string[]>,
): Promise<Findings | undefined> {
  const { criteria, checkouts, signal, report } = check;
  const [, checkout] = checkouts;
  const { source } = checkout;
  const metrics = criteria.metrics.map(({ name }) => `metric ${name}`);
  // Any runner fails on a destroyed manifest, which shows nothing. But a printed score may be about just such a file,
  // or count the files.
  const printed = metrics.filter((_, index) => criteria.metrics[index] && !isBenchmark(criteria.metrics[index]));
  const tells = (damage: Damage, name: string) =>
    damage === "contents" || printed.includes(name) || (damage === "settings" && criteria.edit !== undefined);

  async function tryOn(broken: string): Promise<string[]> {
    checkout.invalidate();
    return (await checkout.prepare(broken, signal)) ? [] : unaffectedBy(broken);
  }

  let findings: Findings | undefined;
  for await (const { broken, damage } of destroyedCommits(check)) {
    if (findings && !findings.cannotFail.some((name) => tells(damage, name))) break;
    report.activity("checking that the checkout's code is what runs");
    // A set-up that first ran on the broken commit would install that, and so hide that it installs anything.
    if (criteria.checkout.setup) await checkout.prepare(check.commit, signal);
    let names = await tryOn(broken);
    if (names.length > 0 && criteria.checkout.setup && !source.setupEachCommit) {
      // Set-up may have installed or built a copy of the sources.
      source.setupEachCommit = `${names[0]} runs the code as it was at set-up`;
      const still = await tryOn(broken);
      if (still.length === names.length) source.setupEachCommit = undefined;
      names = still;
    }
    const earlier = findings?.cannotFail;
    const missed = (name: string) =>
      (earlier?.includes(name) ?? true) && (names.includes(name) || (earlier && !tells(damage, name)));
    // A loop has no metric, and its code may not exist yet.
    const groups = metrics.length > 0 ? [[TEST_COMMAND], metrics] : [];
    findings = {
      unaffected: findings?.unaffected ?? names,
      cannotFail: groups.filter((all) => all.every(missed)).flat(),
    };
    if (findings.cannotFail.length === 0) break;
  }
  // A build that failed on them, as most do, stays known as a failure.
  if (checkout.commit) checkout.invalidate();
  // The broken build may have written outside its checkout.
  if (findings && criteria.checkout.build) checkouts[0].invalidate();
  if (source.setupEachCommit) report.say(`Set-up runs again for every commit, since ${source.setupEachCommit}.`);
  return findings;
}

type Damage = "contents" | "settings" | "deletion";

/**
 * Commits on no branch, in which ever more of the editable files hold garbage: the sources, the rest, and the settings.
 * In the last, they are gone.
 */
export async function* destroyedCommits(check: SourceCheck): AsyncGenerator<{ broken: string; damage: Damage }> {
  const { criteria, repository, commit } = check;
  const changed = new Set(check.changed);
  const modes = new Map<string, string>();
  for (const entry of await repository.git.list(["ls-tree", "-r", "-z", commit])) {
    const [, mode, path] = REGULAR_FILE.exec(entry) ?? [];
    if (mode && path && !basename(path).startsWith(".git")) modes.set(path, mode);
  }
  const isSettings = (path: string) => isSetupInput(path) || configuresRunner(path);
  const isHarness = (path: string) => HARNESS.test(path) || mayConfigureRunner(path);
  const isSource = (path: string) => toolchainOf(path) && !isHarness(path) && !isSettings(path);
  const id = await repository.git.run(["hash-object", "-w", "--stdin"], GARBAGE);
  const destroy = (paths: string[], remove = false) => {
    const files = new Map(paths.map((path) => [path, remove ? undefined : { mode: modes.get(path) ?? "", id }]));
    return repository.withFiles(commit, files, commit, "Destroy the sources\n");
  };

  let destroyed = [...changed].filter((path) => modes.has(path) && isSource(path));
  if (destroyed.length > 0) yield { broken: await destroy(destroyed), damage: "contents" };

  const protection = await protectionOf(criteria, repository)(commit);
  const editable: string[] = [];
  for (const path of modes.keys())
    if (changed.has(path) || !(await protection.violation({ base: commit, commit, changed: [path] })))
      editable.push(path);
  for (const paths of [editable.filter(isSource), editable.filter((path) => !isSettings(path)), editable]) {
    if (paths.length === destroyed.length) continue;
    destroyed = paths;
    yield { broken: await destroy(paths), damage: paths === editable ? "settings" : "contents" };
  }
  if (editable.length > 0) yield { broken: await destroy(editable, true), damage: "deletion" };
}
