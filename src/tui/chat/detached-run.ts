import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { SECOND } from "../../core/duration.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { lines } from "../../platform/output.ts";
import type { Workspace } from "../../platform/workspace.ts";
import type { RunStore } from "../../runs/record/run-store.ts";
import { type Block, plain, wrap } from "./layout.ts";
import { notice } from "./widgets/messages.ts";
import { verdictLine } from "./widgets/verdict.ts";

/** The loop or the experiment that a conversation started. The run is a process of its own, and this reads its record. */
export class DetachedRun {
  name = "";
  private shown = { attempt: 0, logLine: 0 };
  private timer?: NodeJS.Timeout;
  /** The command that prepares the run, until it has detached. */
  private starter?: ChildProcess;

  constructor(
    /** Also the name of its slash command. */
    readonly kind: "loop" | "optimize",
    readonly workspace: Workspace,
    private readonly show: (block: Block, gap?: boolean) => void,
  ) {}

  get exists(): boolean {
    return existsSync(join(this.workspace.storeDir, "runs", this.name));
  }

  /** Switches to a conversation, and shows all verdicts of its run if it has one. */
  follow(conversation: string): void {
    this.unfollow();
    this.name = `${this.kind === "loop" ? "chat" : "optimize"}-${conversation}`;
    this.shown = { attempt: 0, logLine: 0 };
    if (this.exists) this.watch();
  }

  /** A run that is being prepared still starts. */
  unfollow(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.starter?.stderr?.destroy();
    this.starter?.unref();
    this.starter = undefined;
  }

  async requireStopped(): Promise<void> {
    if (this.starter || (this.exists && (await this.read((store) => store.isRunning(this.name))))) {
      throw new UsageError(`${this.name} is still running. To end it: /${this.kind} stop`);
    }
  }

  /**
   * Runs a `pawl … --detach` command and shows its progress, without waiting for it. The window starts it, since a
   * command of the daemon takes all that it started with it when it ends.
   */
  start(command: string, cwd: string, started: string): void {
    const options = { cwd, env: this.workspace.env, detached: true };
    const child = spawn("/bin/sh", ["-c", `exec ${command}`], { ...options, stdio: ["ignore", "ignore", "pipe"] });
    const exited = new Promise((resolve) => child.once("exit", resolve).once("error", resolve));
    this.starter = child;
    const follow = async () => {
      for await (const line of lines(child.stderr))
        this.show((width, style) => wrap("  ", plain(line), width, style.faint), false);
      const code = await exited;
      if (this.starter !== child) return;
      this.starter = undefined;
      if (code !== 0) return this.show(notice(`${this.name} did not start.`, "bad"));
      this.show(notice(`${this.name} has started, and goes on if you leave. ${started}`));
      this.watch();
    };
    follow().catch(() => {}); // Only `unfollow` cuts the reading short.
  }

  /** Returns whether the run was still being prepared. */
  cancelStart(): boolean {
    return this.starter?.kill("SIGINT") ?? false;
  }

  current() {
    return this.read((store) => {
      const run = store.run(this.name);
      if (!run) throw new UsageError(`This chat has started no such run. /${this.kind} starts one.`);
      return { branch: run.branch, attempts: store.finished(run.name) };
    });
  }

  /** Shows what is new, again and again until the run has ended. */
  private watch(): void {
    clearTimeout(this.timer);
    const poll = async () => {
      if (await this.read((store) => this.timer === timer && this.showNews(store))) timer.refresh();
    };
    const timer = setTimeout(() => poll().catch((error) => this.show(notice(messageOf(error), "bad"))), SECOND).unref();
    this.timer = timer;
  }

  /** Returns whether the run goes on. */
  private showNews(store: RunStore): boolean {
    const listed = store.run(this.name);
    if (!listed) return false;
    // The state first, so that no verdict can come between the last one shown and the end.
    const { run, state } = store.current(listed);
    for (const { id, level, text } of store.logLines(run.name, { after: this.shown.logLine })) {
      if (level === "warning") this.show(notice(`${run.name}: ${text}`, "caution"));
      this.shown.logLine = id;
    }
    // In order, so one that has finished early waits for those before it.
    const waitsFor = state === "running" ? (store.unfinished(run.name)[0]?.n ?? Infinity) : Infinity;
    const unseen = Math.max(0, store.lastNumber(run.name) - this.shown.attempt);
    for (const attempt of store.finished(run.name, { last: unseen })) {
      if (attempt.n <= this.shown.attempt || attempt.n > waitsFor) continue;
      this.show(verdictLine(this.kind === "loop" ? "Iteration" : "Attempt", attempt));
      this.shown.attempt = attempt.n;
    }
    if (state === "running") return true;
    const why = run.invocation.ended?.stop.message ?? run.invocation.crash ?? "its process was killed";
    const next = `\n/${this.kind} show N shows a diff, and /${this.kind} merge merges ${run.branch}.`;
    this.show(notice(`${run.name} has ended: ${why}${store.tally(run.name).kept ? next : ""}`));
    return false;
  }

  private async read<T>(use: (store: RunStore) => T): Promise<T> {
    const { RunStore } = await import("../../runs/record/run-store.ts");
    return RunStore.use(this.workspace.storeDir, use);
  }
}
