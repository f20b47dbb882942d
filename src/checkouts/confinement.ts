// Set-up, builds, tests, metrics and probes run an agent's code. They keep the user's network, devices, sockets and
// caches, and lose only what would let that code change a verdict or the user's work.

import { existsSync, readdirSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { z } from "zod";
import type { Criteria } from "../core/criteria.ts";
import { UsageError, unlessRefused } from "../core/errors.ts";
import { loadConfig } from "../platform/config.ts";
import { type Env, isInside, isInsideAny, pawlHome, privateDir, userHome, which } from "../platform/paths.ts";
import { startShell } from "../platform/process.ts";
import { readJsonIfValid, writeAtomically } from "../platform/text-file.ts";
import type { Workspace } from "../platform/workspace.ts";
import { followLinks, writablePaths } from "../sandbox/places.ts";
import { bubblewrapProblem } from "../sandbox/trial.ts";
import { simpleCommands } from "../shell/referenced-paths.ts";
import { HOME_FOLDERS } from "../toolchains/file-kinds.ts";
import { CacheMirror } from "./cache-mirror.ts";
import type { CheckoutSource } from "./checkout.ts";
import { type Executor, unconfined } from "./executor.ts";
import { freshSystemTemps, SYSTEM_TEMPS, withFreshTemp } from "./temporary-folders.ts";

/** What will run in the checkouts. */
export type Commands = Pick<
  Criteria,
  "checkout" | "metrics" | "checks" | "match" | "tests" | "sameOutput" | "projectChecks" | "sandbox"
>;

/** These gain rights when they start, which nothing in a sandbox can. */
const PRIVILEGED = /^(sudo|doas|pkexec|podman|podman-compose|buildah|singularity|apptainer|snap)$/;

const EXPLANATION =
  "[Pawl confines this command: your own checkout, the visible folders of your home, the paths under link and large files in ~/.cache are read-only to it, and it cannot gain " +
  "rights. List a folder under link_writable, or in sandbox.allowWrite in Pawl's config, or set sandbox.measuredCode to false.]";

const TRIAL = ["--dev-bind", "/", "/", "--cap-drop", "CAP_SYS_ADMIN", "/bin/sh", "-c", ":"];

/** Why code that should be confined cannot be. */
interface Obstacle {
  kind: "platform" | "program" | "sandbox";
  cause: string;
}

function isTurnedOff(criteria: Commands, workspace: Workspace): boolean {
  return criteria.sandbox === false || loadConfig(workspace).sandbox?.measuredCode === false;
}

async function findObstacle(criteria: Commands, env: Env): Promise<Obstacle | undefined> {
  if (process.platform !== "linux") return { kind: "platform", cause: "Pawl can confine them only on Linux." };
  const problem = await bubblewrapProblem(env, TRIAL);
  if (problem) return { kind: "sandbox", cause: problem };
  const privileged = privilegedProgram(criteria, env);
  return privileged ? { kind: "program", cause: `${privileged} cannot run in a sandbox.` } : undefined;
}

/** The `link` paths that the user has agreed to leave unguarded, on a system where nothing can guard them. */
const agreementOf = ({ storeDir }: Workspace) => join(storeDir, "unguarded-links.json");
const agreedLinks = (workspace: Workspace) => readJsonIfValid(agreementOf(workspace), z.array(z.string())) ?? [];

export function agreeToUnguardedLinks({ checkout }: Commands, workspace: Workspace): void {
  privateDir(workspace.storeDir);
  writeAtomically(agreementOf(workspace), JSON.stringify([...new Set([...agreedLinks(workspace), ...checkout.link])]));
}

function withRisk(obstacle: Obstacle | undefined, { checkout }: Commands, workspace: Workspace) {
  if (!obstacle) return undefined;
  if (obstacle.kind !== "platform")
    return {
      ...obstacle,
      risk: `Builds, tests and metrics run code that an agent wrote, and cannot be confined: ${obstacle.cause}`,
    };
  const links = checkout.link.filter((path) => !agreedLinks(workspace).includes(path));
  const risk = `Builds, tests and metrics run code that an agent wrote, which could change your own ${links.join(", ")} through "link". ${obstacle.cause}`;
  return links.length > 0 ? { ...obstacle, risk } : undefined;
}

/** What a user must agree to before a run may start, if anything. */
export async function riskOfStarting(criteria: Commands, workspace: Workspace) {
  if (isTurnedOff(criteria, workspace)) return undefined;
  return withRisk(await findObstacle(criteria, workspace.env), criteria, workspace);
}

export function refusal(risk: string): UsageError {
  return new UsageError(
    `Nothing was started. ${risk}\nTo run that code with all of your rights, pass --no-sandbox, or set "sandbox": { "measuredCode": false } in Pawl's config.`,
  );
}

/** Gives the source's checkouts a confining executor. Where they can have none, it warns or, if one is `required`, throws. */
export async function confine(
  source: CheckoutSource,
  criteria: Commands,
  workspace: Workspace,
  { required }: { required: boolean },
): Promise<CheckoutSource> {
  if (isTurnedOff(criteria, workspace)) return source;
  const obstacle = await findObstacle(criteria, workspace.env);
  const { risk } = (required && withRisk(obstacle, criteria, workspace)) || {};
  if (risk) throw refusal(risk);
  const bwrap = which("bwrap", workspace.env);
  if (obstacle || !bwrap) {
    source.providedFiles.warnings.push(`Builds, tests and metrics run with all of your rights. ${obstacle?.cause}`);
    return { ...source, executor: withFreshTemp(unconfined) };
  }
  const mounts = mountsFor(source, workspace);
  const guards = mounts.links.flatMap((path) => ["--ro-bind-try", path, path]);
  const exceptions = mounts.writable.filter((path) => isInsideAny(mounts.links, path));
  const launcher = [
    bwrap,
    "--dev-bind",
    "/",
    "/",
    ...guards,
    ...exceptions.flatMap((path) => ["--bind-try", path, path]),
    "--",
  ];
  const executor = withFreshTemp(await confining(bwrap, mounts, source));
  return { ...source, executor, agentLauncher: guards.length > 0 ? launcher : undefined };
}

interface Mounts {
  hidden: string[];
  readOnly: string[];
  /** What `link` leads to. It is read-only too, and to agents as well. */
  links: string[];
  writable: string[];
  /** Those of `writable` that the user has asked for. */
  allowed: string[];
}

function mountsFor({ repository, providedFiles, env, runDir }: CheckoutSource, workspace: Workspace): Mounts {
  const real = (...paths: string[]) => paths.map((path) => followLinks(path));
  const [root = "", home = "", run = ""] = real(repository.root, pawlHome(workspace.env), runDir);
  // In a repository of dotfiles, the user's checkout is also where every cache is.
  const checkout = isInside(root, followLinks(userHome(env))) ? [] : [root];
  const inRoot = (path: string) => join(providedFiles.root, path);
  const { links, writableLinks } = providedFiles;
  const writable = real(
    ...writableLinks.map(inRoot),
    ...[tmpdir(), env.TMPDIR || tmpdir()].filter((folder) => isInside(root, followLinks(folder))),
    // Git's LFS filter works through it even to read.
    join(repository.commonDir, "lfs", "tmp"),
  );
  const allowWrite = writablePaths(loadConfig(workspace), workspace, runDir).filter((path) => !isInside(home, path));
  const personal = personalPaths(env).filter((path) => !isInsideAny([home, ...allowWrite], path));
  const installed = providedFiles.environments.map(({ original }) => original);
  const tools = Object.entries({ ...env, TMPDIR: env.TMPDIR || tmpdir() })
    .flatMap(([name, value]) => (TOOL_FOLDER.test(name) && value?.startsWith("/") ? real(value) : []))
    .filter((path) => isInsideAny(personal, path))
    .filter((path) => !isInsideAny([root, home], path));
  const gitDirs = [repository, workspace.repository ?? repository].map(({ commonDir }) => commonDir);
  return {
    hidden: [...(existsSync(home) ? [home] : []), ...(isInside(home, run) ? [] : [run])],
    readOnly: [...checkout, ...real(...new Set(gitDirs), join(home, "experiments"), ...installed), ...personal],
    links: real(...links.filter((path) => !writableLinks.includes(path)).flatMap((path) => withLinksIn(inRoot(path)))),
    writable: [...writable, ...allowWrite, ...tools],
    allowed: allowWrite,
  };
}

/** What decides which code runs the next time that the user logs in or uses git. */
const STARTUP_FILES = /^\.(ssh|gitconfig|z?profile|(ba|z)sh(rc|env|_profile))$/;
/** The variables that tell a tool where to keep its own files. */
const TOOL_FOLDER = /CACHE|._HOME$|PREFIX$|^TMPDIR$/;

/** The user's documents, data and other projects. Tools keep their state in hidden folders, which stay writable. */
function personalPaths(env: Env): string[] {
  const home = followLinks(userHome(env));
  // A service's home may be the root of the file system.
  const entries = home !== "/" && existsSync(home) ? readdirSync(home, { withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isDirectory() || (entry.isFile() && entry.name.startsWith(".")))
    .filter(({ name }) => (name.startsWith(".") ? STARTUP_FILES.test(name) : !HOME_FOLDERS.includes(name)))
    .map(({ name }) => join(home, name));
}

/** A folder of data often holds links to other disks. Their number is limited, as each is a mount. */
function withLinksIn(path: string): string[] {
  const entries = statSync(path).isDirectory() ? readdirSync(path, { withFileTypes: true }) : [];
  const links = entries.filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(path, name));
  return [path, ...links.slice(0, 50)];
}

/**
 * Only the file system differs. With no process namespace, Pawl still finds, stops and ends every process, and with
 * no network namespace, servers and Docker work as they do outside.
 */
async function confining(bwrap: string, places: Mounts, source: CheckoutSource): Promise<Executor> {
  const { hidden, readOnly, links, writable } = places;
  const temps = freshSystemTemps(source.config, writable, (text) => source.providedFiles.warnings.push(text));
  const caches = cacheFolders(source.env, places).map(
    (folder) => new CacheMirror(folder, source.builds.dir, [...hidden, followLinks(source.repository.root)]),
  );
  // The user's own code may download what it needs, the first time that each command runs.
  const ownCommits = new Set((await source.repository.git.run(["rev-list", "-1000", "HEAD", "--"])).split("\n"));
  const started = new Set<string>();
  return {
    mountsAliases: true,
    agentStarts: () => ownCommits.clear(),
    start(command, { aliases = [], startIn, commit = "", ...options }) {
      const fillsCaches = ownCommits.has(commit) && !started.has(command);
      if (fillsCaches) started.add(command);
      const mirrors = fillsCaches ? [] : caches.map((cache) => cache.lend());
      const checkout = followLinks(options.cwd);
      const own = [
        ...hidden.map((path) => ["--tmpfs", path]),
        ...[...readOnly, ...links].filter((path) => existsSync(path)).map((path) => ["--ro-bind", path, path]),
        ...[...writable, checkout].filter((path) => existsSync(path)).map((path) => ["--bind", path, path]),
        ...aliases.filter((path) => path !== checkout).map((path) => ["--bind", checkout, path]),
        ...mirrors.flatMap(({ mounts }) => mounts),
      ];
      const texts = [command, ...(options.launcher ?? []), ...Object.values(options.env), ...own.flat()];
      const mounts = [...temps(texts.flatMap((text) => text ?? [])), ...own];
      // A folder is mounted before whatever lies inside it.
      mounts.sort((a, b) => (a.at(-1) ?? "").length - (b.at(-1) ?? "").length);
      const launcher = [
        ...[bwrap, "--dev-bind", "/", "/", ...mounts.flat(), ...hidden.flatMap((path) => ["--remount-ro", path])],
        // With these, root could undo the mounts, or look past them through /proc.
        ...["--cap-drop", "CAP_SYS_ADMIN", "--cap-drop", "CAP_SYS_PTRACE", "--chdir", startIn ?? checkout, "--"],
        ...(options.launcher ?? []),
      ];
      const child = startShell(command, { ...options, launcher });
      const exited = child.exited.finally(() => {
        for (const mirror of mirrors) mirror.giveBack();
        if (fillsCaches) for (const cache of caches) cache.update();
      });
      return { ...child, exited };
    },
    explain: (output) =>
      /Read-only file system|no new privileges|snap-confine|newuidmap/i.test(output) ? EXPLANATION : undefined,
  };
}

/** The user's, unless they have asked that commands write there. */
function cacheFolders(env: Env, { hidden, allowed }: Mounts): string[] {
  const named = [join(userHome(env), ".cache"), ...(env.XDG_CACHE_HOME?.startsWith("/") ? [env.XDG_CACHE_HOME] : [])];
  return [...new Set(named.map((path) => followLinks(path)))].filter((folder) => {
    if (isInsideAny([...hidden, ...allowed], folder)) return false;
    // If Pawl cannot make it, no command can.
    return !SYSTEM_TEMPS.includes(folder) && unlessRefused(() => privateDir(folder));
  });
}

/** Only the user's own commands count, since a reviewer's probe could name one to get out. */
function privilegedProgram(
  { checkout, metrics, checks, match, tests, sameOutput = [], projectChecks = [] }: Commands,
  env: Env,
): string | undefined {
  const commands = [
    checkout.setup,
    checkout.build,
    ...metrics.flatMap(({ command, serve }) => [command, serve?.run, serve?.ready]),
    checks?.check,
    checks?.until,
    match?.reference,
    match?.command,
    tests,
    ...sameOutput,
    ...projectChecks,
  ];
  return commands
    .flatMap((command) => (command ? simpleCommands(command) : []))
    .flatMap(({ words }) => words.slice(0, 1))
    .find((program) =>
      [program, followLinks(which(program, env) ?? "")].some((path) => PRIVILEGED.test(basename(path))),
    );
}
