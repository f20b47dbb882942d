import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packageFile, which } from "../../src/platform/paths.ts";

export const PAWL = packageFile("dist", "pawl.js");

/** All that is on a project's PATH, so that nothing can reach an agent installed on this machine. */
const PROGRAMS =
  `node npm git sh bash env cat cp mv rm ln ls mkdir chmod touch echo printf sleep true false test head tail
  grep sed awk tr cut sort seq wc find xargs dirname basename readlink uname nohup ps yes`.split(/\s+/);

/** A temporary repository with a home of its own, in which the built `pawl` runs as it would for a user. */
export class Project {
  readonly base = realpathSync(mkdtempSync(join(tmpdir(), "pawl-test-")));
  readonly home = join(this.base, "home");
  readonly bin = join(this.base, "bin");
  readonly dir;
  readonly env;
  readonly children = [];

  /** `files` are committed, unless `git` is false. */
  constructor(files = {}, { folder = "repo", git = true } = {}) {
    this.dir = join(this.base, folder);
    this.env = { PATH: this.bin, HOME: this.home, PAWL_HOME: join(this.home, ".pawl"), TMPDIR: join(this.base, "tmp") };
    // A scripted model answers requests in order, and a reflection would take the next turn's reply.
    this.env.PAWL_CHAT_REFLECTION = "off";
    // `npm test` needs no bubblewrap. A test that allows it gets confinement too.
    this.env.PAWL_SANDBOX_MEASURED_CODE = "false";
    for (const dir of [this.dir, this.home, this.bin, this.env.TMPDIR]) mkdirSync(dir, { recursive: true });
    this.allow(...PROGRAMS);
    this.write(files);
    if (!git) return;
    this.git("init", "-q", "-b", "main");
    this.commit();
  }

  /** Puts more of this machine's programs on the PATH. */
  allow(...programs) {
    for (const name of programs) {
      const path = name === "node" ? process.execPath : which(name, process.env);
      if (path) symlinkSync(path, join(this.bin, name));
      if (name === "bwrap") delete this.env.PAWL_SANDBOX_MEASURED_CODE;
    }
  }

  write(files) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.dir, path)), { recursive: true });
      writeFileSync(join(this.dir, path), content);
    }
  }

  read(path) {
    return readFileSync(join(this.dir, path), "utf8");
  }

  git(...args) {
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    return execFileSync("git", [...identity, ...args], {
      cwd: this.dir,
      env: this.env,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  commit(files = {}, message = "Commit") {
    this.write(files);
    this.git("add", "-A");
    this.git("commit", "-q", "--allow-empty", "-m", message);
    return this.git("rev-parse", "HEAD");
  }

  /** Starts `pawl`. `stdout` and `stderr` grow as it runs, and `done` gives them with the exit `code`. */
  start(args, { env = {}, cwd = this.dir, input = "" } = {}) {
    const child = spawn(process.execPath, [PAWL, ...args], { cwd, env: { ...this.env, ...env } });
    this.children.push(child);
    const running = { child, stdout: "", stderr: "", done: undefined };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (chunk) => {
        running[name] += chunk;
      });
    }
    child.stdin.on("error", () => {}).end(input);
    running.done = new Promise((resolve) => {
      child.on("close", (code, signal) => resolve({ code, signal, stdout: running.stdout, stderr: running.stderr }));
    });
    return running;
  }

  pawl(args, options) {
    return this.start(args, options).done;
  }

  /** What a command prints under `--json`. Throws if it fails. */
  async json(args, options) {
    const { code, stdout, stderr } = await this.pawl([...args, "--json"], options);
    if (code !== 0) throw new Error(`pawl ${args.join(" ")} exited with ${code}:\n${stderr}`);
    return JSON.parse(stdout);
  }

  remove() {
    for (const child of this.children) child.kill("SIGKILL");
    rmSync(this.base, { recursive: true, force: true, maxRetries: 10 });
  }
}

/** Polls until `condition` gives something truthy, and returns it. */
export async function until(condition, timeoutMs = 30_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(20)) {
    const result = await condition();
    if (result) return result;
  }
  throw new Error(`Gave up waiting for ${condition}`);
}
