import { mkdtempSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { memoize } from "../core/memoize.ts";
import { type Env, isInside, privateDir, removeFolder, shortTempDir, which } from "../platform/paths.ts";
import { type Child, type ProcessOptions, startProcess } from "../platform/process.ts";
import { bubblewrapped, PROXY_PORT } from "./bubblewrap.ts";
import { privateCaches } from "./caches.ts";
import { DenialWatcher } from "./denials.ts";
import { startProxy } from "./network.ts";
import { followLinks, type Places } from "./places.ts";
import { inSandboxRuntime, SANDBOX_EXEC } from "./sandbox-runtime.ts";
import { socketFilter } from "./seccomp.ts";
import { isolationProblem } from "./trial.ts";

/** Follows a problem's cure on a line of its own, since that may end in a command to copy. */
export const OR_WITHOUT = "\nOr pass --no-sandbox to run commands unconfined.";

/** Why commands cannot be confined here, with the cure. Undefined if they can. */
export async function sandboxProblem(env: Env): Promise<string | undefined> {
  if (process.platform === "darwin" && which(SANDBOX_EXEC, env)) return undefined;
  const problem =
    process.platform === "linux" && socketFilter()
      ? await isolationProblem(env)
      : `Pawl has none for ${process.platform} on ${process.arch}. Use Linux with bubblewrap and socat.`;
  return problem && `The sandbox cannot start: ${problem}${OR_WITHOUT}`;
}

/** Without a network, all that a command could do with these is show them to the model. */
const CLOUD_CREDENTIALS = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET"];

/** One session's sandbox. It costs nothing until it is used. */
export class Sandbox {
  private readonly env: Env;
  private opened: Promise<{ dir: string; stopProxy?(): void }> | undefined;

  private readonly denials = new DenialWatcher("The sandbox");
  private caches: Env | undefined;

  constructor(
    private readonly places: Places,
    private readonly settings: { allowList: string[]; allowWrite: string[]; warn(text: string): void },
    env: Env,
  ) {
    // A confined command must not be able to put a `bwrap` of its own on the PATH.
    const folders = (env.PATH ?? "").split(delimiter).filter((folder) => !isInside(places.root, followLinks(folder)));
    this.env = { ...env, PATH: folders.join(delimiter) };
  }

  readonly problem = memoize(() => sandboxProblem(this.env));

  /** The commands' `$TMPDIR`. */
  async tempDir(): Promise<string> {
    this.opened ??= this.open();
    return privateDir((await this.opened).dir, "tmp");
  }

  async start(command: string[], writes: boolean, options: ProcessOptions): Promise<Child> {
    this.opened ??= this.open();
    const { dir, stopProxy } = await this.opened;
    const { allowList, allowWrite } = this.settings;
    const temp = await this.tempDir();
    const confinement = { places: this.places, writes, temp, allowWrite };
    const find = (program: string) => which(program, this.env) ?? join("/usr/bin", program);
    const bridge = stopProxy && writes ? { socat: find("socat"), socket: join(dir, "proxy") } : undefined;
    const [program = "", ...args] =
      process.platform === "darwin"
        ? inSandboxRuntime(command, confinement, allowList, dir)
        : bubblewrapped(command, confinement, {
            bwrap: find("bwrap"),
            filter: join(dir, "filter"),
            bridge,
            env: options.env,
          });
    if (writes) {
      const cacheOptions = { cwd: this.places.root, env: options.env, allowWrite, offline: allowList.length === 0 };
      this.caches ??= privateCaches(mkdtempSync(join(temp, "cache-")), cacheOptions);
    }
    // sandbox-runtime sets TMPDIR from the second.
    const variables = { TMPDIR: temp, CLAUDE_CODE_TMPDIR: temp, ...this.caches, ...(bridge && this.proxyVariables()) };
    const withheld = allowList.length === 0 && Object.fromEntries(CLOUD_CREDENTIALS.map((name) => [name, undefined]));
    return this.watched(
      startProcess(program, args, { ...options, env: { ...options.env, ...withheld, ...variables } }),
    );
  }

  private watched(child: Child): Child {
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (piece) => {
        output = (output + piece).slice(-20_000);
      });
    }
    const check = () => {
      const denial = this.denials.read(output);
      if (denial) this.settings.warn(denial);
    };
    child.exited.then(check, () => {});
    return child;
  }

  async close(): Promise<void> {
    const opened = await this.opened?.catch(() => undefined);
    opened?.stopProxy?.();
    if (opened) await removeFolder(opened.dir);
  }

  private async open() {
    const dir = shortTempDir(this.env);
    if (process.platform !== "linux") return { dir };
    writeFileSync(join(dir, "filter"), socketFilter() ?? "");
    if (this.settings.allowList.length === 0) return { dir };
    return { dir, stopProxy: await startProxy(join(dir, "proxy"), this.settings.allowList) };
  }

  /** Loopback is the sandbox's own, for the servers that tests start, unless the allow-list names the machine's. */
  private proxyVariables(): Env {
    const proxy = `http://127.0.0.1:${PROXY_PORT}`;
    const own = ["localhost", "127.0.0.1"].filter(
      (host) => !this.settings.allowList.some((entry) => entry.split(":")[0] === host),
    );
    const variables = Object.entries({ http_proxy: proxy, https_proxy: proxy, all_proxy: proxy, no_proxy: own.join() });
    return Object.fromEntries([...variables, ...variables.map(([name, value]) => [name.toUpperCase(), value])]);
  }
}
