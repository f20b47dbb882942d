import type { MeasuringCheckout } from "../checkouts/checkout.ts";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { Criteria } from "../core/criteria.ts";
import { MINUTE, SECOND } from "../core/duration.ts";
import type { Candidate, TaskRecord } from "../core/judge.ts";
import { clip, count, joinLines, wholeCharacters } from "../core/text.ts";
import { type CheckResult, describeCheck, unscoredDiscard } from "../core/verdict.ts";
import { type Behaviour, firstDifference, type Input, quoted, SeededRuns } from "./behaviour.ts";
import type { CreateGate, Gate, GateResult } from "./gate.ts";

/** Finds how much of a loop's `--same-output` matches its `--reference`, and stops an iteration that clearly lowers that. */
export const referenceGate: CreateGate = ({ match, timeoutMs = 10 * MINUTE }, context) =>
  match && context.task && new ReferenceGate(match, timeoutMs, context.task, context);

/** All of the output matches once it has for so many fresh seeds. Slow commands get fewer. */
const SEEDS = { least: 3, most: 20, withinMs: 90 * SECOND };
/** How many seeds may be spent on whether a loss is real. */
const SEEDS_FOR_A_LOSS = 5;
/** A reference that fails for so many seeds in a row is broken. */
const FAILURES = 3;
const SHOWN = 6;

interface Sample {
  input: Input;
  expected: Behaviour;
  actual: Behaviour;
  lines: LineMatch;
}

class ReferenceGate implements Gate {
  private readonly runs: SeededRuns;
  private tried = false;

  constructor(
    private readonly commands: NonNullable<Criteria["match"]>,
    timeoutMs: number,
    private readonly task: TaskRecord,
    private readonly context: JudgeContext,
  ) {
    this.runs = referenceRuns(context, timeoutMs);
  }

  async baseline(incumbent: string): Promise<CheckResult[]> {
    const { report, referenceCheckout } = this.context;
    if (!this.tried && !(await tryReference(this.runs, this.commands.reference, this.task.start(), referenceCheckout)))
      report.warn(
        `${quoted(this.commands.reference)} prints the same whatever PAWL_SEED is, so a copy of that would match.`,
      );
    this.tried = true;
    const result = await this.resultOf(incumbent, await this.sample(incumbent));
    report.say(`At the start, ${describeCheck(result)}.`);
    return [result];
  }

  async check({ base, commit }: Candidate): Promise<GateResult> {
    const first = await this.sample(commit);
    const stop = base === commit ? undefined : await this.loss(base, commit, first);
    return stop ? { stop } : { checks: [await this.resultOf(commit, first)] };
  }

  /** Both commits get the same seeds, so only the lines on which they disagree count, as in a sign test. */
  private async loss(base: string, commit: string, first: Sample) {
    const { command } = this.commands;
    let [lost, gained] = [0, 0];
    for (let n = 1, sample = first; !isSame(sample) || n > 1; n++) {
      const { input, expected, lines } = sample;
      const options = { checkout: this.context.checkouts[1], reuse: n > 1 };
      const before = await matchLines(expected.stdout, (await this.runs.observe(command, base, input, options)).stdout);
      const isLost = (index: number) => Boolean(before.matched[index]) && !lines.matched[index];
      const lostNow = lines.matched.filter((_, index) => isLost(index)).length;
      // Lines that should not be there lower the share too.
      const surplus = before.passed > 0 ? lines.total - before.total : 0;
      lost += lostNow + Math.max(0, surplus);
      gained += lines.passed - before.passed + lostNow + Math.max(0, -surplus);
      if (lost - gained > 2 * Math.sqrt(lost + gained)) {
        const [was, is] = [before, lines].map(({ passed, total }) => `${passed} of ${total}`);
        const reason = `it lowered the lines that match the reference from ${was} to ${is}`;
        return unscoredDiscard(reason, { promising: false, output: describeDifferences(sample, isLost) });
      }
      if (lost <= gained || n === SEEDS_FOR_A_LOSS) break;
      sample = await this.sample(commit, { reuse: true });
    }
    return undefined;
  }

  /** A rare difference shows for few seeds, so a match is tried on many, and on the one that last differed. */
  private async resultOf(commit: string, first: Sample): Promise<CheckResult> {
    const started = performance.now();
    const samples = [first];
    const { seed } = this.task.checks().find(({ name }) => name === "same-output") ?? {};
    if (seed !== undefined && isSame(first)) samples.push(await this.sample(commit, { seed, reuse: true }));
    const hasTime = () => samples.length < SEEDS.least || performance.now() - started < SEEDS.withinMs;
    while (samples.every(isSame) && samples.length < SEEDS.most && hasTime())
      samples.push(await this.sample(commit, { reuse: true }));

    const sum = (key: "passed" | "total") => samples.reduce((all, { lines }) => all + lines[key], 0);
    const result: CheckResult = { name: "same-output", passed: sum("passed"), total: sum("total") };
    const differing = samples.find((sample) => !isSame(sample));
    if (!differing) return result;
    const { input, actual } = differing;
    const reason = actual.code === 0 ? "its output differs" : `it ${actual.ending}`;
    return { ...result, seed: input.seed, failure: { reason, output: describeDifferences(differing) } };
  }

  private async sample(commit: string, { seed, reuse }: { seed?: number; reuse?: boolean } = {}): Promise<Sample> {
    const { reference, command } = this.commands;
    const options = { checkout: this.context.referenceCheckout, reuse };
    for (let tries = 1; ; tries++) {
      const input = tries === 1 && seed !== undefined ? { seed, size: 1 } : this.runs.freshInput(1);
      const expected = await this.runs.observe(reference, this.task.start(), input, options);
      if (expected.code === 0) {
        const actual = await this.runs.observe(command, commit, input, { reuse });
        return { input, expected, actual, lines: await matchLines(expected.stdout, actual.stdout) };
      }
      const problem = `with PAWL_SEED=${input.seed} it ${expected.ending}`;
      if (tries === FAILURES) throw this.runs.refusal(reference, problem, CURE, expected.stderr);
      this.context.report.warn(`The reference gets another seed, since ${problem}.`);
    }
  }
}

const CURE = "Make it print its results, errors included, and exit with 0 in a clean checkout of the starting commit.";

export function referenceRuns(context: ConstructorParameters<typeof SeededRuns>[0], timeoutMs: number): SeededRuns {
  return new SeededRuns(context, timeoutMs, { setting: "--reference", timeout: "--check-timeout" });
}

/** Throws `RunStopped` if nothing could be held to this command. Says whether its output depends on the seed. */
export async function tryReference(runs: SeededRuns, command: string, start: string, checkout: MeasuringCheckout) {
  const input = runs.freshInput(1);
  const first = await runs.observe(command, start, input, { checkout });
  if (first.code !== 0 || first.stdout.trim() === "") {
    const problem = `with PAWL_SEED=${input.seed} it ${first.code === 0 ? "prints nothing" : first.ending}`;
    throw runs.refusal(command, problem, CURE, first.stderr);
  }
  const options = { checkout, reuse: true };
  await runs.requireRepeatable(command, start, input, first, options);
  return firstDifference(first, await runs.observe(command, start, runs.freshInput(1), options)) !== undefined;
}

const isSame = ({ expected, actual }: Sample) => !firstDifference(expected, actual);

interface LineMatch {
  expected: string[];
  /** For each expected line: whether it is there, and what stands in its place. */
  matched: boolean[];
  instead: (string | undefined)[];
  passed: number;
  /** The lines of the longer output. */
  total: number;
}

/** Line by line. Where one output has more lines, a diff aligns them, so that one stray line does not spoil the rest. */
export async function matchLines(reference: string, output: string): Promise<LineMatch> {
  const { diffArrays } = await import("diff");
  const [expected = [], actual = []] = [reference, output].map((text) => text.match(/[^\n]*\n|[^\n]+/g) ?? []);
  const parts = expected.length !== actual.length && diffArrays(expected, actual, { maxEditLength: 2000 });
  const aligned = (parts || []).flatMap(({ added, removed, value }, index, all) => {
    const next = all[index + 1];
    return added ? [] : removed ? value.map((_, at) => (next?.added ? next.value[at] : undefined)) : value;
  });
  const instead = parts ? aligned : actual;
  const matched = expected.map((line, index) => line === instead[index]);
  const total = Math.max(expected.length, actual.length);
  return { expected, matched, instead, passed: matched.filter(Boolean).length, total };
}

function describeDifferences({ input, expected, actual, lines }: Sample, isShown = (at: number) => !lines.matched[at]) {
  const differing = lines.expected.flatMap((_, index) => (isShown(index) ? index : []));
  const shown = differing.slice(0, actual.stdout ? SHOWN : 1).map((index) => {
    const [want = "", got] = [lines.expected[index], lines.instead[index]];
    let at = 0;
    while (at < want.length && want[at] === got?.[at]) at++;
    // Quoting shows what cannot be seen, but makes JSON hard to read.
    const isPlain = [want, got ?? "\n"].every((line) => /^\P{C}*(?<!\s)\n$/u.test(line));
    // The start of a line names its case, and the difference may be far along.
    const excerpt = (line: string) => {
      const part = at > 200 ? `${line.slice(0, 100)}…${line.slice(at - 80, at + 120)}` : line.slice(0, 320);
      return isPlain ? wholeCharacters(part.trimEnd()) : JSON.stringify(part);
    };
    return `line ${index + 1}\n  reference: ${excerpt(want)}\n  yours:     ${got === undefined ? "missing" : excerpt(got)}`;
  });
  return joinLines([
    `With PAWL_SEED=${input.seed}, ${count(differing.length, "line differs", "lines differ")}.`,
    actual.code !== 0 && `It ${actual.ending}.\n${clip(actual.stderr.trim(), 800)}`,
    ...(shown.length > 0 ? shown : [`Against the reference, ${firstDifference(expected, actual)}.`]),
  ]);
}
