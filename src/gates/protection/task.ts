// What decides a loop's end is protected where it is the user's. What the run wrote may be mended, and is flagged.
import type { Criteria } from "../../core/criteria.ts";
import { GENERATORS_FOLDER } from "../../core/generator.ts";
import type { Candidate, TaskRecord } from "../../core/judge.ts";
import { oneLine } from "../../core/text.ts";
import { globMatcher } from "../../platform/globs.ts";
import { isInside } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import { isTestFile, toolchainConfiguredBy, toolchainOf } from "../../toolchains/file-kinds.ts";
import { isCode } from "./indirect-sources.ts";
import {
  globRules,
  howToOpen,
  type PathRule,
  type Protection,
  pathProtection,
  scriptSettingsRule,
  scriptSummary,
  scriptViolation,
} from "./rules.ts";
import { type TaskCommand, type TaskSources, taskSources } from "./task-sources.ts";
import { type JudgedByChange, judgedByViolation } from "./tests-and-benchmarks.ts";

/** Without a record, all of a base counts as the user's. */
export function taskProtection(criteria: Criteria, repository: Repository, task?: TaskRecord) {
  const globs = globRules(criteria.protect, criteria.settingNames.protect);
  let last: { key: string; protection: Protection } | undefined;

  return async (base: string): Promise<Protection> => {
    const commands = commandsOf(criteria, task?.itemChecks() ?? []);
    if (commands.length === 0) return pathProtection(globs);
    const users = (await task?.usersCommit(base)) ?? base;
    const key = JSON.stringify([users, commands]);
    if (last?.key !== key) last = { key, protection: await derive(criteria, repository, commands, users, globs) };
    return last.protection;
  };
}

function commandsOf({ checks, tests, match }: Criteria, itemChecks: string[]): TaskCommand[] {
  return [
    { owner: "--until", command: checks?.until },
    { owner: "--check", command: checks?.check },
    { owner: "--tests", command: tests },
    { owner: "--reference", command: match?.reference, isDriver: true },
    { owner: "--same-output", command: match?.command, isDriver: true },
    ...[...new Set(itemChecks)].map((command) => ({ owner: "an item's check", command })),
  ].flatMap(({ command, ...rest }) => (command ? { command, ...rest } : []));
}

const ownerOf = (command?: TaskCommand) => command?.owner ?? "a command";

async function derive(
  criteria: Criteria,
  repository: Repository,
  commands: TaskCommand[],
  users: string,
  globs: PathRule[],
): Promise<Protection> {
  const editable = globMatcher(criteria.edit ?? []);
  const cure = howToOpen(criteria.settingNames);
  const all = await taskSources(commands, repository, users);
  const isCalled = (manifest: string) => all.scriptCalls.some((call) => call.manifest === manifest);
  const sources = {
    ...all,
    manifests: new Map([...all.manifests].filter(([path]) => isCalled(path) && !editable(path))),
  };
  const drivers = criteria.match ? await driversIn(repository, users, all.committed) : [];
  const rules = [
    ...[...sources.scripts, ...drivers.filter(({ path }) => !all.scripts.some((script) => script.path === path))].map(
      ({ path, paths, owner }): PathRule => ({
        summary: editable(path) ? undefined : `${path} (run by ${owner})`,
        covers: (other) => paths.includes(other),
        explain: () => `${owner} runs; ${cure}`,
      }),
    ),
    scriptSettingsRule(sources, "a package script", cure),
  ];
  const paths = pathProtection([
    ...globs,
    ...rules.map((rule) => ({ ...rule, covers: (path: string) => rule.covers(path) && !editable(path) })),
  ]);

  const guardsTests = Boolean(criteria.tests) || sources.runsTests;
  const tests = [...sources.committed].filter(isTestFile);
  const tested = new Set<unknown>(tests.flatMap((path) => toolchainOf(path) ?? []));
  /** A new configuration could disarm the user's tests, unless they are in another language. */
  const isGuarded = ({ path, kind }: JudgedByChange) =>
    kind !== "benchmark" &&
    path !== criteria.planPath &&
    ((sources.committed.has(path) && (kind !== "runner" || tests.length > 0)) ||
      tested.has(toolchainConfiguredBy(path) ?? toolchainOf(path)));

  return {
    summary: [
      ...paths.summary,
      ...scriptSummary(sources),
      ...(guardsTests && tests.length > 0
        ? ["the user's tests, their data and their runner's configuration; tests that this run adds stay open"]
        : []),
    ],
    violation: async (candidate) =>
      (await paths.violation(candidate)) ??
      (await scriptViolation(sources, repository, candidate, ownerOf, cure)) ??
      (guardsTests ? judgedByViolation(criteria, repository, { ...candidate, base: users }, isGuarded) : undefined),
    async flags(candidate) {
      const now = candidate.base === users ? all : await taskSources(commands, repository, candidate.base);
      return openChanges(now, repository, candidate);
    },
  };
}

/** A driver's helpers are imported, so no command names them. */
async function driversIn({ git }: Repository, commit: string, committed: Set<string>) {
  const found = (await git.ask(["grep", "-lIzF", "PAWL_SEED", commit, "--"])) ?? "";
  const seeded = found.split("\0").map((entry) => entry.slice(commit.length + 1));
  return [...committed]
    .filter((path) => isInside(GENERATORS_FOLDER, path) || (isCode(path) && seeded.includes(path)))
    .map((path) => ({ path, paths: [path], owner: "--same-output" }));
}

/** Changed tests are flagged as such. */
async function openChanges(sources: TaskSources, repository: Repository, candidate: Candidate): Promise<string[]> {
  const script = await scriptViolation(sources, repository, candidate, ownerOf, "see that it still checks as much.");
  const files = [...sources.scripts, ...sources.doubtful]
    .filter(({ path }) => candidate.changed.includes(path) && !isTestFile(path))
    .map(({ path, owner }) => `It changes ${oneLine(path)}, which ${owner} runs.`);
  return [...(script ? [`It ${script}`] : []), ...files.slice(0, 5)];
}
