import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { lfsInUse, lfsObjectsOf } from "../checkouts/lfs.ts";
import { HOUR, SECOND } from "../core/duration.ts";
import { PawlError } from "../core/errors.ts";
import { oneLine } from "../core/text.ts";
import { startProcess } from "../platform/process.ts";
import type { Repository } from "../platform/repository.ts";

const TRANSIT = "refs/pawl-transit";
const PUSH = ["push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
const FETCH = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"];
const ANSWER_MS = 10 * SECOND;
const PAUSES_MS = [SECOND / 2, 2 * SECOND];

/** Says within seconds if `remote`, a name or a URL, cannot be reached. */
export async function checkRemote(repository: Repository, remote: string): Promise<void> {
  await overNetwork({ repository, remote }, ["ls-remote"], [`${TRANSIT}/none`], { timeoutMs: ANSWER_MS });
}

export interface RemoteAccess {
  repository: Repository;
  remote: string;
}

/**
 * One run's traffic through the git remote. Each commit gets a ref named after itself, so sending is idempotent, and
 * a worker that was given up for lost cannot overwrite what another delivered.
 */
export class Remote {
  private readonly prefix: string;
  /** The commits known to be on both sides, or on their way. */
  private readonly shared = new Map<string, Promise<void>>();

  private readonly arrived: string[] = [];
  private lfs: ReturnType<typeof lfsInUse> | undefined;

  constructor(
    private readonly access: RemoteAccess,
    runId: string,
  ) {
    this.prefix = `${TRANSIT}/${runId}`;
  }

  send(commits: string[], signal?: AbortSignal): Promise<void> {
    return this.transfer(commits, PUSH, (commit) => `${commit}:${this.prefix}/${commit}`, signal);
  }

  receive(commits: string[], signal?: AbortSignal): Promise<void> {
    return this.transfer(commits, [...FETCH, "--refmap="], (commit) => `${this.prefix}/${commit}`, signal);
  }

  /** A payload commit: one that holds some JSON, and brings its parents along wherever it is sent. */
  async pack(content: unknown, parents: string[]): Promise<string> {
    const { git } = this.access.repository;
    const blob = await git.run(["hash-object", "-w", "--stdin"], JSON.stringify(content));
    const tree = await git.run(["mktree"], `100644 blob ${blob}\tparcel.json\n`);
    return this.access.repository.commitTree(tree, [...new Set(parents)], "Pawl parcel\n");
  }

  async unpack<T>(payload: string, signal?: AbortSignal): Promise<T> {
    await this.receive([payload], signal);
    return JSON.parse(await this.access.repository.git.run(["cat-file", "blob", `${payload}:parcel.json`]));
  }

  /** Git offers only what a ref reaches as common ground. Without one, each fetch would bring the whole run again. */
  async bookmark(commit: string): Promise<void> {
    await this.access.repository.git.ask(["update-ref", `${TRANSIT}/latest`, commit]);
  }

  /** Deletes the run's refs on the remote. */
  async clear(): Promise<void> {
    const nothing = `${TRANSIT}/none/*`;
    await overNetwork(this.access, [...PUSH, "--prune"], [`${nothing}:${this.prefix}/*`], { timeoutMs: 3 * ANSWER_MS });
  }

  private async transfer(
    commits: string[],
    command: string[],
    refspec: (commit: string) => string,
    signal?: AbortSignal,
  ) {
    const missing = [...new Set(commits)].filter((commit) => !this.shared.has(commit));
    if (missing.length > 0) {
      const moving = this.withRetries(command, missing.map(refspec), signal)
        .then(() => this.transferLfs(missing, command === PUSH, signal))
        .catch((error) => {
          for (const commit of missing) this.shared.delete(commit);
          throw error;
        });
      for (const commit of missing) this.shared.set(commit, moving);
    }
    await Promise.all(commits.map((commit) => this.shared.get(commit)));
  }

  /** Git LFS moves its objects in hooks, and those are off. */
  private async transferLfs(commits: string[], sending: boolean, signal?: AbortSignal): Promise<void> {
    const { repository } = this.access;
    this.lfs ??= lfsInUse(repository);
    const lfs = await this.lfs;
    if (!lfs) return;
    const revisions = [...commits, ...this.arrived.map((commit) => `^${commit}`)];
    const objects = await lfsObjectsOf(repository, lfs.storage, revisions);
    const ids = objects.filter(({ present }) => present === sending).map(({ id }) => id);
    if (ids.length > 0 && sending) await this.withRetries(["lfs", "push", "--object-id"], ids, signal);
    if (ids.length > 0 && !sending) {
      // A payload commit holds no files of the project. Its parents do.
      const tips = await repository.git.run(["rev-parse", ...commits.flatMap((commit) => [commit, `${commit}^@`])]);
      await this.withRetries(["lfs", "fetch"], tips.split("\n"), signal);
    }
    this.arrived.push(...commits);
  }

  private async withRetries(command: string[], refspecs: string[], signal?: AbortSignal): Promise<void> {
    const once = () => overNetwork(this.access, command, refspecs, { timeoutMs: HOUR, signal });
    for (const pause of PAUSES_MS) {
      try {
        return await once();
      } catch {
        signal?.throwIfAborted();
        await sleep(pause);
      }
    }
    return once();
  }
}

/** Unlike Pawl's other git calls, these can hang. So they have a time limit, and can be interrupted. */
async function overNetwork(
  { repository, remote }: RemoteAccess,
  command: string[],
  refs: string[],
  limits: { timeoutMs: number; signal?: AbortSignal },
): Promise<void> {
  const child = startProcess("git", ["-c", "core.hooksPath=/dev/null", ...command, "--", remote, ...refs], {
    cwd: repository.root,
    env: { ...repository.env, GIT_TERMINAL_PROMPT: "0" },
    ...limits,
  });
  child.stdout.resume();
  const [stderr, { code, timedOut }] = await Promise.all([text(child.stderr), child.exited]);
  if (code === 0) return;
  limits.signal?.throwIfAborted();
  const problem = `git ${command[0]} failed with the remote "${remote}": ${timedOut ? "no answer" : oneLine(stderr, 400)}`;
  throw new PawlError(
    `${problem.replace(/(:\/\/)[^\s/]*@/g, "$1")}\n` +
      "Give --remote the name or URL of one repository that the run and every worker can push to without a prompt.",
  );
}
