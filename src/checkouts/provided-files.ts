import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  statfsSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { CheckoutConfig } from "../core/criteria.ts";
import { PawlError, UsageError } from "../core/errors.ts";
import { untrackedPaths } from "../platform/git.ts";
import { type Env, isInside, isInsideAny, linkTarget, removeFolder, removeTree } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import { MEGABYTE } from "../platform/text-file.ts";
import { ENVIRONMENTS } from "../toolchains/all.ts";
import { COMPILED_EXTENSIONS, DEFAULT_COPY } from "../toolchains/file-kinds.ts";
import type { LocalEnvironment } from "../toolchains/toolchain.ts";
import { copyEntries, type Entry } from "./copy-files.ts";
import { generatorCopies } from "./generators.ts";
import { findIgnoredInputs } from "./ignored-inputs.ts";
import { walk } from "./leftovers.ts";
import { checkedOutSubmodules, patternsInside } from "./submodules.ts";

/** The user's untracked files that checkouts are given, by path from the repository's root. */
export interface ProvidedFiles {
  root: string;
  /** A copy is made again when its stamp changes. */
  copies: Pick<LocalEnvironment, "path" | "stamp" | "create">[];
  links: string[];
  /** Those of `links` that may be written to. */
  writableLinks: string[];
  environments: LocalEnvironment[];
  /** Of the copies, links and environments together. */
  paths: string[];
  /** The copies that nobody had to ask for: agents' instructions, and task lists. */
  inputs: string[];
  warnings: string[];
}

/** A fault in the setting `key`, which a caller that knows the doc can give a line. */
export class ProvidedFilesError extends UsageError {
  constructor(
    readonly key: "link" | "link_writable",
    problem: string,
  ) {
    super(`${key}: ${problem}`);
  }
}

export async function findProvidedFiles(
  repository: Repository,
  config: CheckoutConfig,
  env: Env,
): Promise<ProvidedFiles> {
  const { root } = repository;
  const named: string[] = [];
  for (const given of config.linkWritable ?? []) named.push(await checkLink(repository, given, "link_writable"));
  const writable = [...named];
  for (const given of config.link) named.push(await checkLink(repository, given, "link"));
  const found = config.copy ? await matching(repository, config.copy) : await defaultCopies(repository);
  const environments: LocalEnvironment[] = [];
  for (const { findLocal } of ENVIRONMENTS)
    environments.push(...((await findLocal?.(repository, env, [...named, ...found], config.setup)) ?? []));
  const isInEnvironment = (path: string) => environments.some((environment) => isInside(environment.path, path));

  const [links, warnings]: [string[], string[]] = [[], []];
  for (const path of named.filter((other) => !isInEnvironment(other))) {
    const own = ENVIRONMENTS.map(({ workspacePackageIn }) => workspacePackageIn?.(root, path)).find(Boolean);
    if (own) warnings.push(`${path} is copied, not linked, since its ${own} would lead back to your own tree.`);
    // One inside another is reached through that, and a link in its place would replace the user's own files.
    const isReached = named.some((other) => other !== path && isInside(other, path));
    if (!isReached && !links.includes(path)) (own ? found : links).push(path);
  }
  const writableLinks = writable.filter((path) => isInsideAny(links, path));
  for (const pattern of config.copy ?? []) {
    if (pattern.startsWith("!") || (await matching(repository, [pattern])).length > 0) continue;
    warnings.push(`copy: "${pattern}" matches no untracked file. Patterns are written as in .gitignore.`);
  }
  const copies: ProvidedFiles["copies"] = await generatorCopies(repository, config);
  for (const path of new Set(found)) {
    if (links.some((link) => isInside(link, path) || isInside(path, link)) || !existsSync(join(root, path))) continue;
    if (!isInEnvironment(path)) copies.push({ path, stamp: stampOf(join(root, path)) });
  }
  const isProvided = (path: string) => isInsideAny([...found, ...links], path);
  if (!config.setup && !config.build) warnings.push(...(await missingExtensions(repository, isProvided)));
  // What the build names, it most likely makes. A copy would be measured in place of each attempt's.
  const mentions = (config.mentions ?? []).filter((path) => !config.build?.split(/\s+/).includes(path));
  const inputs = await findIgnoredInputs(repository, mentions, isProvided, env);
  copies.push(...inputs.paths.map((path) => ({ path, stamp: stampOf(join(root, path)) })));
  return {
    root,
    copies,
    links,
    writableLinks,
    environments,
    paths: [...[...copies, ...environments].map(({ path }) => path), ...links],
    inputs: inputs.paths,
    warnings: [...warnings, ...inputs.warnings],
  };
}

/** The untracked paths that gitignore-style patterns match. Git itself would match nothing to `./cache`. */
async function matching(repository: Repository, patterns: string[]): Promise<string[]> {
  if (patterns.length === 0) return [];
  const excludes = patterns.map((pattern) => `--exclude=${pattern.replace(/^(!?)\.\//, "$1/")}`);
  const found = await untrackedPaths(repository.git, "--ignored", ...excludes);
  for (const [path, submodule] of await checkedOutSubmodules(repository)) {
    const inside = await matching(submodule, patternsInside(path, patterns));
    found.push(...inside.map((match) => join(path, match)));
  }
  return found;
}

/** A match inside an ignored folder would bring only a part of that folder along. */
async function defaultCopies(repository: Repository): Promise<string[]> {
  const wanted: string[] = [];
  for (const path of await matching(repository, DEFAULT_COPY)) {
    const nested = path.includes("/") && !path.endsWith("/.env");
    const ignored = nested && (await repository.git.ask(["check-ignore", "--", `./${dirname(path)}`]));
    if (!ignored) wanted.push(path);
  }
  return wanted;
}

async function missingExtensions({ git }: Repository, isProvided: (path: string) => boolean): Promise<string[]> {
  const untracked = await untrackedPaths(git);
  return COMPILED_EXTENSIONS.flatMap(({ files, setup }) => {
    const extension = untracked.find((path) => files.test(path) && !isProvided(path));
    return extension
      ? `Checkouts lack the compiled extension ${extension}, so a fallback may be measured in its place. Give a set-up that builds it, such as: ${setup}`
      : [];
  });
}

async function checkLink({ root, git }: Repository, given: string, key: ProvidedFilesError["key"]): Promise<string> {
  const path = relative(root, resolve(root, given));
  if (!path || !isInside(root, resolve(root, given)) || !existsSync(join(root, path))) {
    throw new ProvidedFilesError(
      key,
      `there is no ${given} in ${root}. Give the path of an untracked file or folder in it.`,
    );
  }
  if ((await git.run(["ls-files", "--", `:(literal)${path}`])) !== "") {
    throw new ProvidedFilesError(
      key,
      `${given} holds committed files, which each checkout has already. Link only untracked paths.`,
    );
  }
  return path;
}

/** Package managers touch the top level of what they change, so a deeper look would only cost time. */
function stampOf(path: string): string {
  const stat = statSync(path);
  const inside = stat.isDirectory() ? readdirSync(path).map((name) => lstatSync(join(path, name)).mtimeMs) : [];
  return `${stat.size}:${inside.reduce((a, b) => Math.max(a, b), stat.mtimeMs)}`;
}

/** Links inside stay as they are, so a workspace's point into the checkout. */
export async function copyInto(dir: string, providedFiles: ProvidedFiles, path: string): Promise<void> {
  const source = realpathSync(join(providedFiles.root, path));
  await removeFolder(join(dir, path));
  const { bavail, bsize } = statfsSync(dir);
  const entries: Entry[] = [];
  await walk(source, ".", (file, stat) => Boolean(entries.push([file, stat])));
  const size = entries.reduce((sum, [, stat]) => sum + stat.size, 0);
  if (size > bavail * bsize) {
    const [needed, free] = [size, bavail * bsize].map((bytes) => Math.ceil(bytes / MEGABYTE));
    throw new PawlError(
      `Copying ${path} takes ${needed} MB, and ${dir} has ${free} MB free. Free some space, or share it with "link".`,
    );
  }
  await copyEntries(source, join(dir, path), entries);
}

export function linkInto(dir: string, providedFiles: ProvidedFiles, path: string): void {
  const [link, target] = [join(dir, path), join(providedFiles.root, path)];
  if (linkTarget(link) === target) return;
  removeTree(link);
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(target, link);
}
