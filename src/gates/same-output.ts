import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { Criteria } from "../core/criteria.ts";
import { formatDuration, MINUTE, SECOND } from "../core/duration.ts";
import { LARGE, SMALL } from "../core/generator.ts";
import type { Candidate, Contribution } from "../core/judge.ts";
import { count } from "../core/text.ts";
import { type KeptVerdict, rejectedBy, type SizeComparison, type Verdict } from "../core/verdict.ts";
import { describeInput, firstDifference, type Input, quoted, SeededRuns } from "./behaviour.ts";
import type { CreateGate, Gate, GateResult } from "./gate.ts";
import { checkScaling, meanGain, visibleGains } from "./scaling.ts";

/**
 * Rejects a candidate that changes the exit code or the stdout of one of the `same_output` commands. Those that are
 * generators hold a would-be keep to its output, time and memory at both sizes.
 */
export const sameOutputGate: CreateGate = (criteria, context) =>
  criteria.sameOutput?.length ? new SameOutputGate(criteria.sameOutput, criteria, context) : undefined;

class SameOutputGate implements Gate {
  readonly runsCommands = true;
  /** The commands whose output changes with the size. Undefined before the first baseline. */
  private generators: string[] | undefined;
  /** By command and size, the input that last showed a difference from this incumbent. */
  private readonly telling = new Map<string, Input & { base: string }>();
  private readonly timeoutMs: number;
  private readonly runs: SeededRuns;

  constructor(
    private readonly commands: string[],
    private readonly criteria: Criteria,
    private readonly context: JudgeContext,
  ) {
    this.timeoutMs = criteria.timeoutMs ?? 10 * MINUTE;
    this.runs = new SeededRuns(context, this.timeoutMs, { setting: "same_output", timeout: "metric_timeout" });
  }

  async baseline(incumbent: string) {
    if (this.generators) return [];
    const { report } = this.context;
    const generators: string[] = [];
    for (const command of this.commands) {
      const input = this.runs.freshInput(SMALL);
      const small = await this.runs.expected(command, incumbent, input);
      const { code, ending, stdout, stderr } = small;
      // A command that cannot start would do so again on every candidate, and pass them all.
      const isMissing =
        stdout === "" && /no such file|can't open|cannot (open|find module)|no module named/i.test(stderr);
      if (code === 126 || code === 127 || (code !== 0 && isMissing))
        throw this.runs.refusal(command, `it ${ending}`, "Make it run in a clean checkout.", stderr);
      if (stdout === "") report.warn(`${quoted(command)} prints nothing, so same_output holds only that it ${ending}.`);

      const large = await this.runs.expected(command, incumbent, { ...input, size: LARGE });
      if (!firstDifference(small, large)) continue;
      await this.runs.requireRepeatable(command, incumbent, input, small);
      if (large.code !== code)
        throw this.runs.refusal(
          command,
          `with PAWL_SIZE=${LARGE} it ${large.ending}`,
          "Make it run at both sizes.",
          large.stderr,
        );
      generators.push(command);
      report.say(`Each keep's output, time and memory are checked at two sizes by ${quoted(command)}.`);
    }
    this.generators = generators;
    return [];
  }

  async check(candidate: Candidate): Promise<GateResult> {
    for (const command of this.commands) {
      const stop = await this.compareOutput(command, candidate, SMALL);
      if (stop) return { stop };
    }
    return { passed: `same output: ${count(this.commands.length, "command")}` };
  }

  async confirm(candidate: Candidate, { comparisons }: KeptVerdict): Promise<GateResult> {
    const { context, criteria, timeoutMs, generators = [] } = this;
    const { base, commit } = candidate;
    const gains = visibleGains(criteria.metrics, comparisons);
    const generated: SizeComparison[] = [];
    const flags: string[] = [];
    for (const command of generators) {
      const stop = await this.compareOutput(command, candidate, LARGE);
      if (stop) return { stop };
      const {
        sizes = [],
        fault,
        output,
        doubt,
      } = await checkScaling(context, { command, base, commit, timeoutMs }, gains);
      generated.push(...sizes);
      if (fault)
        return { generated, stop: rejectedBy("same-output", `on the inputs of ${quoted(command)}, ${fault}`, output) };
      if (!doubt) continue;
      if (!criteria.review)
        return { generated, stop: rejectedBy("same-output", `${doubt}, which only a reviewer could accept`) };
      flags.push(`The gain may exist only on the benchmark: ${doubt}. The inputs are those of ${quoted(command)}.`);
    }
    return generators.length > 0 ? { generated, flags, passed: "output, time and memory on generated inputs" } : {};
  }

  async gainElsewhere(before: string, after: string): Promise<Contribution | undefined> {
    const [command] = this.generators ?? [];
    const request = { base: before, commit: after, timeoutMs: this.timeoutMs, pairs: 3 };
    const sizes = command && (await this.context.compareAtSizes({ ...request, command }));
    return Array.isArray(sizes) ? meanGain(sizes) : undefined;
  }

  /** A rare fault may show for one seed only. A part of the series, or its mend, must not get through by another. */
  private async compareOutput(command: string, candidate: Candidate, size: number): Promise<Verdict | undefined> {
    const [key, { base }] = [`${size} ${command}`, candidate];
    const earlier = this.telling.get(key);
    for (const input of [...(earlier?.base === base ? [earlier] : []), this.runs.freshInput(size)]) {
      const stop = await this.compareOn(input, command, candidate);
      if (stop) this.telling.set(key, { ...input, base });
      if (stop) return stop;
    }
    return undefined;
  }

  private async compareOn(input: Input, command: string, { base, commit }: Candidate) {
    const { size } = input;
    const expected = await this.runs.expected(command, base, input);
    // A change that scales badly could otherwise take all of metric_timeout, for each commit that is suspected.
    const limit = size === LARGE ? Math.min(this.timeoutMs, 10 * expected.ms + 10 * SECOND) : this.timeoutMs;
    const actual = await this.runs.observe(command, commit, input, { timeoutMs: limit });
    const difference = firstDifference(expected, actual);
    if (!difference) return undefined;
    await this.context.quiet();
    await this.runs.requireRepeatable(command, base, input, expected);
    const run = `${quoted(command)} with ${describeInput(input)}`;
    return actual.ms >= limit
      ? rejectedBy(
          "same-output",
          `it is far slower: ${run} took ${formatDuration(expected.ms)}, and now over ${formatDuration(limit)}`,
        )
      : rejectedBy("same-output", `it changed the output of ${run}: ${difference}`, actual.stderr || undefined);
  }
}
