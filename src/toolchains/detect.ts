// Reads a repository as a new contributor would: what kind of project it is, and how it is built, tested and timed.

import { statSync } from "node:fs";
import { join, posix, relative } from "node:path";
import { shellQuote } from "../core/text.ts";
import { bytesIn, isInside, withParents } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import { MEGABYTE } from "../platform/text-file.ts";
import { mentionsOf, simpleCommands } from "../shell/referenced-paths.ts";
import { TOOLCHAINS } from "./all.ts";
import { CACHES, DEFAULT_COPY, isBenchmarkFile, isMarkedCache, toolchainOf } from "./file-kinds.ts";
import { ProjectFolder } from "./folder.ts";
import type { Profiler } from "./profiler.ts";
import type { Conventions, ProjectKind } from "./toolchain.ts";

const KINDS = TOOLCHAINS.flatMap((toolchain) => toolchain.projects?.map((kind) => ({ ...kind, toolchain })) ?? []);

export const KNOWN_MANIFESTS = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(
  KINDS.flatMap(({ manifests }) => manifests.slice(0, 1)),
);

/** Larger data is linked, since a run has several checkouts. */
const LARGEST_COPY = 50 * MEGABYTE;

/** Every command starts at the repository's root, as those of a doc do. */
export interface Project
  extends Omit<Conventions, "kind" | "needs">,
    Pick<ProjectKind, "exampleBenchmark" | "testsAreOpaque"> {
  /** Undefined for a kind of project that Pawl does not know. */
  kind?: string;
  /** All that is committed. */
  files: string[];
  /** Undefined where the default will do. */
  copy?: string[];
  link: string[];
}

/** The project that `cwd` is in. `command` is the one to optimize, from the repository's root. */
export async function detectProject(repository: Repository, cwd: string, command?: string): Promise<Project> {
  const { root, git, env } = repository;
  const files = await git.list(["ls-files", "-z"]);
  const calls = simpleCommands(command ?? "");
  const named = calls.flatMap(mentionsOf).flatMap(({ paths }) => paths);
  // Where the user stands, or else where the command leads. A folder of benchmarks may have a manifest of its own.
  const places = [relative(root, cwd) || ".", ...calls.map(({ dir }) => dir), ...named].flatMap(withParents);
  const top = new ProjectFolder(root, ".", files, env, command);
  const folder = [...new Set(places)]
    .filter((path) => !isBenchmarkFile(`${path}/`))
    .map((path) => (path === "." ? top : new ProjectFolder(root, path, files, env, command)))
    .find((each) => KINDS.some(({ manifests }) => each.has(...manifests)));
  const kind = kindOf(folder ?? top);
  const found = await kind?.read(folder ?? top);

  const dir = folder?.path ?? ".";
  const fromRoot = (own: string) => inFolder(dir, own);
  const needs = (found?.needs ?? []).map((path) => posix.join(dir, path));
  return {
    kind: found && (dir === "." ? found.kind : `${found.kind}, in ${dir}`),
    exampleBenchmark: kind?.exampleBenchmark,
    testsAreOpaque: kind?.testsAreOpaque,
    files,
    setup: found?.setup && fromRoot(found.setup),
    build: found?.build && fromRoot(found.build),
    tests: found?.tests.map(fromRoot) ?? [],
    benchmarks: found?.benchmarks.map(fromRoot) ?? [],
    checks: found?.checks?.map(fromRoot),
    command: found?.command ?? command,
    ...(await ignoredInputs(repository, top, needs, named)),
  };
}

export function inFolder(dir: string, command: string): string {
  return dir === "." || dir === "" ? command : `cd ${shellQuote(dir)} && ${command}`;
}

/** The kinds of project that a folder has a manifest or sources of, the likeliest for its command first. */
function rankedKinds(folder: ProjectFolder) {
  const programs = folder.calls.map(([program = ""]) => posix.basename(program));
  const owners = folder.files.map(toolchainOf);
  const kinds = KINDS.map((kind) => {
    const sources = owners.filter((owner) => owner === kind.toolchain).length;
    const isNamed =
      sources > 0 && programs.some((name) => kind.programs.test(name) || toolchainOf(name) === kind.toolchain);
    const isDeclared = folder.has(...kind.manifests);
    const evidence = isNamed ? 2 : !isDeclared || sources === 0 ? 0 : 1;
    return { ...kind, sources, isDeclared, evidence, claim: Number(kind.claims?.(folder) ?? false) };
  });
  return kinds
    .filter(({ isDeclared, sources }) => isDeclared || sources > 0)
    .toSorted((a, b) => b.evidence - a.evidence || b.sources - a.sources || b.claim - a.claim);
}

/** Many projects have several manifests, such as a Makefile for chores. Loose scripts have none. */
function kindOf(folder: ProjectFolder) {
  const kinds = rankedKinds(folder);
  const hasProject = kinds.some(({ isDeclared, sources }) => isDeclared && sources > 0);
  return kinds.find(({ isDeclared, runsLooseFiles }) => isDeclared || (runsLooseFiles && !hasProject));
}

/** The profilers that may see the project's code in a run of the folder's command, the likeliest first. */
export function profilersFor(folder: ProjectFolder): Profiler[] {
  const profilers = rankedKinds(folder).flatMap(({ toolchain }) => toolchain.profilers ?? []);
  return [...new Set(profilers)].filter(({ command }) => command?.test(folder.command) ?? true);
}

/** What a fresh clone lacks: the ignored files that the project needs, and the ignored data that the command reads. */
async function ignoredInputs({ root, git }: Repository, top: ProjectFolder, needs: string[], named: string[]) {
  const listed = await git.list(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
  const ignored = listed.map((path) => path.replace(/\/$/, ""));
  const scripts = named.filter((path) => top.has(path)).map((path) => top.read(path));
  const quoted = new Set(scripts.flatMap((text) => text.match(/(?<=["'`/])[\w.-]+(?=["'`/])/g) ?? []));
  const isData = (path: string) =>
    (named.some((other) => isInside(path, other)) || quoted.has(posix.basename(path))) &&
    !/(^|\/)(\.|(dist|build|out|lib|target)$)|\.(so|o|a|log|pem|key)$/.test(path) &&
    !CACHES.includes(posix.basename(path)) &&
    !isMarkedCache(join(root, path)) &&
    // A copy of a program would be measured in place of each attempt's.
    !top.builtPrograms.some((program) => isInside(path, program)) &&
    !isProgram(join(root, path));
  const data = ignored.filter((path) => top.exists(path) && isData(path));
  const link = data.filter((path) => bytesIn(join(root, path)) > LARGEST_COPY);
  const copies = [...ignored.filter((path) => needs.includes(path)), ...data.filter((path) => !link.includes(path))];
  // `copy` replaces its default.
  const others = ignored.filter((path) => !copies.includes(path));
  const usual = DEFAULT_COPY.filter((name) => others.some((path) => posix.basename(path) === name));
  const patterns = [...new Set(copies)].map((path) => `/${path.replace(/[\\*?[\]]/g, "\\$&")}`);
  return { copy: patterns.length > 0 ? [...usual, ...patterns] : undefined, link };
}

function isProgram(path: string): boolean {
  const stat = statSync(path);
  return stat.isFile() && (stat.mode & 0o111) !== 0;
}
