// Set-up, builds, tests, metrics and probes run an agent's code. They keep the user's network, devices, sockets and
// caches, and lose only what would let that code change a verdict or the user's work.
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { Criteria } from "../core/criteria.ts";
import { oneLine } from "../core/text.ts";
import { loadConfig } from "../platform/config.ts";
import { collect } from "../platform/output.ts";
import { type Env, isInside, pawlHome, userHome, which } from "../platform/paths.ts";
import { startShell } from "../platform/process.ts";
import type { Workspace } from "../platform/workspace.ts";
import { followLinks, writablePaths } from "../sandbox/places.ts";
import { simpleCommands } from "../shell/referenced-paths.ts";
import type { CheckoutSource } from "./checkout.ts";
import type { Executor } from "./executor.ts";

/** What will run in the checkouts. */
export type Commands = Pick<Criteria, "checkout" | "metrics" | "checks" | "tests" | "sameOutput" | "sandbox">;

/** These gain rights when they start, which nothing in a sandbox can. */
const PRIVILEGED = /^(sudo|doas|pkexec|podman|podman-compose|buildah|singularity|apptainer|snap)$/;

const EXPLANATION =
  "[Pawl confines this command: your own checkout is read-only to it, and it cannot gain rights. List a folder in " +
  "sandbox.allowWrite in Pawl's config, or set sandbox.measuredCode to false.]";

/** Gives the source's checkouts a confining executor, or a warning on why they can have none. */
export async function confine(
  source: CheckoutSource,
  criteria: Commands,
  workspace: Workspace,
): Promise<CheckoutSource> {
  const config = loadConfig(workspace);
  if (criteria.sandbox === false || config.sandbox?.measuredCode === false) return source;
  const without = (cause: string) => {
    source.providedFiles.warnings.push(`Builds, tests and metrics run with all of your rights, since ${cause}.`);
    return source;
  };
  if (process.platform !== "linux") return without("Pawl can confine them only on Linux");
  const bwrap = which("bwrap", workspace.env);
  if (!bwrap) return without("bubblewrap is not installed (apt install bubblewrap)");
  const privileged = privilegedProgram(criteria, source.env);
  if (privileged) return without(`${privileged} cannot run in a sandbox`);

  const executor = confining(bwrap, mountsFor(source, workspace, writablePaths(config, workspace, source.runDir)));
  const trial = await collect(executor.start(":", { cwd: source.runDir, env: {}, timeoutMs: 20_000 }));
  return trial.code === 0 ? { ...source, executor } : without(`bubblewrap cannot work here (${oneLine(trial.output)})`);
}

interface Mounts {
  hidden: string[];
  readOnly: string[];
  writable: string[];
}

function mountsFor(
  { repository, providedFiles, env }: CheckoutSource,
  workspace: Workspace,
  allowWrite: string[],
): Mounts {
  const real = (...paths: string[]) => paths.map((path) => followLinks(path));
  const [root = "", home = ""] = real(repository.root, pawlHome(workspace.env));
  // In a repository of dotfiles, the user's checkout is also where every cache is.
  const checkout = isInside(root, followLinks(userHome(env))) ? [] : [root];
  const writable = real(
    ...providedFiles.links.map((link) => join(providedFiles.root, link)),
    ...[tmpdir(), env.TMPDIR || tmpdir()].filter((folder) => isInside(root, followLinks(folder))),
    // Git's LFS filter works through it even to read.
    join(repository.commonDir, "lfs", "tmp"),
  );
  return {
    hidden: [home],
    readOnly: [...checkout, ...real(repository.commonDir, join(home, "experiments"))],
    writable: [...writable, ...allowWrite.filter((path) => !isInside(home, path))],
  };
}

/**
 * Only the file system differs. With no process namespace, Pawl still finds, stops and ends every process, and with
 * no network namespace, servers and Docker work as they do outside.
 */
function confining(bwrap: string, { hidden, readOnly, writable }: Mounts): Executor {
  return {
    start(command, options) {
      const checkout = followLinks(options.cwd);
      const mounts = [
        ...hidden.map((path) => ["--tmpfs", path]),
        ...readOnly.filter((path) => existsSync(path)).map((path) => ["--ro-bind", path, path]),
        ...[...writable, checkout].filter((path) => existsSync(path)).map((path) => ["--bind", path, path]),
      ];
      // A folder is mounted before whatever lies inside it.
      mounts.sort((a, b) => (a.at(-1) ?? "").length - (b.at(-1) ?? "").length);
      const launcher = [
        ...[bwrap, "--dev-bind", "/", "/", ...mounts.flat(), ...hidden.flatMap((path) => ["--remount-ro", path])],
        // With these, root could undo the mounts, or look past them through /proc.
        ...["--cap-drop", "CAP_SYS_ADMIN", "--cap-drop", "CAP_SYS_PTRACE", "--chdir", checkout, "--"],
        ...(options.launcher ?? []),
      ];
      return startShell(command, { ...options, launcher });
    },
    explain: (output) =>
      /Read-only file system|no new privileges|snap-confine|newuidmap/i.test(output) ? EXPLANATION : undefined,
  };
}

/** Only the user's own commands count, since a reviewer's probe could name one to get out. */
function privilegedProgram(
  { checkout, metrics, checks, tests, sameOutput = [] }: Commands,
  env: Env,
): string | undefined {
  const commands = [
    checkout.setup,
    checkout.build,
    ...metrics.map(({ command }) => command),
    checks?.check,
    checks?.until,
    tests,
    ...sameOutput,
  ];
  return commands
    .flatMap((command) => (command ? simpleCommands(command, ".") : []))
    .flatMap(({ words }) => words.slice(0, 1))
    .find((program) =>
      [program, followLinks(which(program, env) ?? "")].some((path) => PRIVILEGED.test(basename(path))),
    );
}
