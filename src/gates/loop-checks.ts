import { describeStage, failureOf } from "../checkouts/executor.ts";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { Criteria } from "../core/criteria.ts";
import type { Candidate } from "../core/judge.ts";
import { RunStopped } from "../core/stop.ts";
import { clip } from "../core/text.ts";
import { type CheckResult, type CommandFailure, describeCheck, unscoredDiscard } from "../core/verdict.ts";
import { TOOLCHAINS } from "../toolchains/all.ts";
import type { CreateGate, Gate, GateResult } from "./gate.ts";

/** Stops a loop's iteration that turns `--check` from passing to failing, and finds whether `--until` passes. */
export const loopChecksGate: CreateGate = ({ checks, checkout }, context) =>
  checks && new LoopChecksGate(checks, Boolean(checkout.setup), context);

type Name = "check" | "until" | "item";

const OUTPUT_LIMIT = 1500;

class LoopChecksGate implements Gate {
  /** By each commit on which `--check` passed, the commands that failed inside its pipelines all the same. */
  private readonly passing = new Map<string, string[]>();

  constructor(
    private readonly commands: NonNullable<Criteria["checks"]>,
    private readonly hasSetup: boolean,
    private readonly context: JudgeContext,
  ) {}

  async baseline(incumbent: string): Promise<CheckResult[]> {
    const { report } = this.context;
    const { failure, flags } = await this.runCheck(incumbent);
    const checks = this.results(failure, await this.run("until", incumbent));
    for (const flag of flags) report.warn(flag);
    for (const check of checks) report.say(`At the start, ${describeCheck(check)}.`);
    for (const { failure } of checks) {
      // The task may well be to write the missing script, so this is no reason to stop.
      if (failure?.reason.endsWith("code 127")) report.warn(`${failure.reason}: ${failure.output}`);
    }
    return checks;
  }

  async check({ base, commit, item }: Candidate): Promise<GateResult> {
    // No later agent could start from a commit that cannot be set up.
    const setUp = () => this.context.checkouts[0].prepare(commit, this.context.signal);
    const broken = this.hasSetup && (await setUp()) && (await setUp());
    if (broken)
      return {
        stop: unscoredDiscard(`it broke the set-up: ${broken.reason}`, { promising: false, output: broken.output }),
      };

    const { failure, flags } = await this.runCheck(commit, base);
    if (!failure || !this.passing.has(base)) {
      const checks = this.results(failure, await this.run("until", commit));
      if (item?.check) checks.push({ name: "item", failure: await this.run("item", commit, undefined, item.check) });
      return { checks, flags };
    }
    // If the incumbent now fails too, the change is not to blame, and no later one could be kept.
    const incumbent = await this.runCheck(base);
    if (incumbent.failure && (await this.runCheck(base)).failure) {
      const { reason, output } = incumbent.failure;
      const cure = "Mend the machine or the command, and run again.";
      throw new RunStopped("metric-failed", `${reason} on a commit where it passed before. ${cure}\n${output}`);
    }
    const { reason, output } = failure;
    return {
      stop: unscoredDiscard(`it broke the check: ${reason}`, { promising: false, output }),
      flags: incumbent.flags,
    };
  }

  async unaffectedBy(broken: string, incumbent: string): Promise<string[]> {
    return this.passing.has(incumbent) && !(await this.run("check", broken, incumbent)) ? ["--check"] : [];
  }

  private results(check: CommandFailure | undefined, until: CommandFailure | undefined): CheckResult[] {
    const all = [
      { name: "check", failure: check },
      { name: "until", failure: until },
    ] as const;
    return all.filter(({ name }) => this.commands[name]);
  }

  /** A failure is run again. Otherwise a flake would cost a good change, or on the incumbent excuse the next bad one. */
  private async runCheck(commit: string, base?: string): Promise<{ failure?: CommandFailure; flags: string[] }> {
    const first = await this.run("check", commit, base);
    if (!first) return { flags: [] };
    const failure = await this.run("check", commit, base);
    return { failure, flags: failure ? [] : [`--check is flaky: ${first.reason}, and passed when it was run again.`] };
  }

  /** Each run is on a clean checkout, so that none can pass on what another left. */
  private async run(name: Name, commit: string, base?: string, own?: string): Promise<CommandFailure | undefined> {
    const { context, commands } = this;
    const command = name === "item" ? own : commands[name];
    if (!command) return undefined;
    const checkout = context.checkouts[name === "check" ? 0 : 1];
    context.report.activity(`running ${name === "item" ? "the item's check" : `--${name}`}`);
    checkout.invalidate();
    const unprepared = await checkout.prepare(commit, context.signal);
    if (unprepared) return unprepared;
    const excerpt = new FailureExcerpt();
    const limits = { signal: context.signal, timeoutMs: commands.timeoutMs };
    const result = await checkout.run(command, limits, (line) => excerpt.read(checkout.relative(line)));
    const tolerated = name === "check" && base ? this.passing.get(base) : undefined;
    const stage = tolerated && result.failedStages.find(({ command }) => !tolerated.includes(command));
    const reason = failureOf(`\`${command}\``, result)?.reason ?? (stage && describeStage(stage));
    if (reason) return { reason, output: excerpt.text(result.output, OUTPUT_LIMIT) };
    if (name !== "check") return undefined;
    this.passing.set(
      commit,
      result.failedStages.map(({ command }) => command),
    );
    return undefined;
  }
}

/** How test runners and compilers begin to tell of a failure. */
const FAILURES = [
  /^\s*(not ok\b|FAIL(ED|URE)?\b|ERROR\b|[✖✗✘×●] |\d+\) \S)|\b(\w+Error|error):/,
  ...TOOLCHAINS.flatMap(({ failureStart }) => failureStart ?? []),
];
const LINES_AFTER = 14;
const MOST_LINES = 200;

/** Finds the failures in a command's output, wherever they are, since its end often holds only totals. */
class FailureExcerpt {
  private readonly lines: string[] = [];
  private following = 0;

  read(line: string): void {
    if (this.lines.length >= MOST_LINES) return;
    if (FAILURES.some((start) => start.test(line.slice(0, 500)))) this.following = LINES_AFTER + 1;
    if (this.following === 0) return;
    if (line.trim()) this.lines.push(line.slice(0, 300));
    this.following--;
  }

  /** `output` is the end of stdout and stderr together. It is searched if stdout held no failure. */
  text(output: string, limit: number): string {
    if (output.length <= limit) return output;
    if (this.lines.length === 0) for (const line of output.split("\n")) this.read(line);
    if (this.lines.length === 0) return clip(output, limit, 0.2);
    const failures = this.lines.join("\n").slice(0, limit * 0.75);
    return `${failures}\n[…]\n${output.slice(failures.length - limit).replace(/^.*\n/, "")}`;
  }
}
