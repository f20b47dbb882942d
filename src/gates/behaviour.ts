// What a command shows of a commit's behaviour: its exit code and its stdout, byte for byte.
import { createHash } from "node:crypto";
import type { MeasuringCheckout } from "../checkouts/checkout.ts";
import { describeObstacle } from "../checkouts/executor.ts";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import { RunStopped } from "../core/stop.ts";
import { oneLine } from "../core/text.ts";
import { describeExit } from "../platform/process.ts";
import { MEGABYTE } from "../platform/text-file.ts";

/** Longer output is compared whole, but a difference past this point cannot be shown. */
const KEPT_BYTES = 8 * MEGABYTE;

export interface Behaviour {
  /** "exited with code 0", or why it did not get so far. */
  ending: string;
  /** Null unless it ended by itself. */
  code: number | null;
  digest: string;
  stdout: string;
  stderr: string;
  ms: number;
}

export interface Input {
  seed: number;
  size?: number;
}

export const describeInput = ({ seed, size }: Input) => `PAWL_SEED=${seed} PAWL_SIZE=${size}`;

export interface RunSettings {
  timeoutMs?: number;
  /** Default: the gates'. */
  checkout?: MeasuringCheckout;
  /** What is started for a command. */
  inShell?(command: string): string;
  /** Leaves what earlier runs built in the checkout. */
  reuse?: boolean;
}

/** Runs a command in a clean, built checkout of `commit`. It is always the same folder, so paths in output agree. */
export async function observe(
  { gateCheckout, report, signal }: Pick<JudgeContext, "gateCheckout" | "report" | "signal">,
  command: string,
  commit: string,
  { seed, size }: Input,
  { timeoutMs, checkout = gateCheckout, inShell, reuse }: RunSettings,
): Promise<Behaviour> {
  report.activity(`running ${quoted(command)} at ${commit.slice(0, 7)}`);
  if (!reuse) checkout.invalidate();
  const unprepared = await checkout.prepare(commit, signal);
  if (unprepared) {
    const ending = `cannot run, as ${unprepared.reason}`;
    return { ending, code: null, digest: "", stdout: "", stderr: unprepared.output, ms: 0 };
  }
  const started = performance.now();
  const env = { PAWL_SEED: String(seed), ...(size && { PAWL_SIZE: String(size) }) };
  const child = checkout.start(inShell?.(command) ?? command, { signal, timeoutMs, env });
  const hash = createHash("sha256");
  const chunks: Buffer[] = [];
  let [bytes, stderr] = [0, ""];
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-2000);
  });
  for await (const chunk of child.stdout) {
    hash.update(chunk);
    if (bytes < KEPT_BYTES) chunks.push(chunk);
    bytes += chunk.length;
  }
  const exit = await child.exited;
  signal.throwIfAborted();
  const code = exit.timedOut ? null : exit.code;
  return {
    ending: describeExit(exit),
    code,
    ms: performance.now() - started,
    digest: hash.digest("hex"),
    stdout: Buffer.concat(chunks).toString(),
    stderr,
  };
}

/** The first difference, in a line; undefined if there is none. */
export function firstDifference(before: Behaviour, after: Behaviour): string | undefined {
  if (before.ending !== after.ending) return `it ${before.ending} before, and now ${after.ending}`;
  if (before.digest === after.digest) return undefined;
  const unseen = `its output differs in bytes that are no text, or past ${KEPT_BYTES / MEGABYTE} MB`;
  return differenceInText(before.stdout, after.stdout) ?? unseen;
}

export function differenceInText(before: string, after: string): string | undefined {
  if (before === after) return undefined;
  let at = 0;
  while (before[at] === after[at]) at++;
  const same = before.slice(0, at);
  const start = Math.max(same.lastIndexOf("\n") + 1, at - 60);
  const lines = [before, after].map((text) => /^[^\n]*\n?/.exec(text.slice(start, at + 100))?.[0] ?? "");
  // A line feed is shown only where it may be the difference.
  const end = lines.every((line) => line.endsWith("\n")) ? -1 : undefined;
  const [was, is] = lines.map((line) => (line ? JSON.stringify(line.slice(0, end)) : "the end of the output"));
  return `line ${same.split("\n").length} was ${was}, and is now ${is}`;
}

export function quoted(command: string): string {
  return `\`${oneLine(command, 120)}\``;
}

/** Holds candidates to what commands show on the incumbent, which it observes once for each. */
export class BehaviourGuard {
  private known = { commit: "", behaviours: new Map<string, Behaviour>() };

  constructor(
    private readonly context: JudgeContext,
    private readonly settings: RunSettings,
  ) {}

  async expected(command: string, incumbent: string): Promise<Behaviour> {
    if (this.known.commit !== incumbent) this.known = { commit: incumbent, behaviours: new Map() };
    const behaviour = this.known.behaviours.get(command) ?? (await this.observe(command, incumbent));
    this.known.behaviours.set(command, behaviour);
    return behaviour;
  }

  /** How the incumbent differs from itself, if it does. */
  async instability(command: string, incumbent: string): Promise<string | undefined> {
    return firstDifference(await this.expected(command, incumbent), await this.observe(command, incumbent));
  }

  /** `unstable` if the incumbent no longer repeats either, so that the candidate is not to blame. */
  async difference(command: string, incumbent: string, commit: string) {
    const expected = await this.expected(command, incumbent);
    const actual = await this.observe(command, commit);
    const difference = firstDifference(expected, actual);
    if (!difference) return undefined;
    await this.context.quiet();
    return { difference, actual, unstable: await this.instability(command, incumbent) };
  }

  observe(command: string, commit: string): Promise<Behaviour> {
    return observe(this.context, command, commit, { seed: 1 }, this.settings);
  }
}

/** Runs of a command that makes its inputs from `PAWL_SEED`, for an experiment's `same_output` and a loop's reference. */
export class SeededRuns {
  constructor(
    private readonly context: Pick<JudgeContext, "gateCheckout" | "report" | "signal" | "random">,
    private readonly timeoutMs: number,
    /** What messages call the command's setting, and that of its time limit. */
    private readonly names: { setting: string; timeout: string },
  ) {}

  freshInput(size: number): Input {
    return { seed: 1 + Math.floor(this.context.random() * (2 ** 31 - 2)), size };
  }

  observe(command: string, commit: string, input: Input, options?: RunSettings): Promise<Behaviour> {
    return observe(this.context, command, commit, input, { timeoutMs: this.timeoutMs, ...options });
  }

  /** Two runs that were both cut off would agree, and show nothing. */
  async expected(command: string, commit: string, input: Input): Promise<Behaviour> {
    const found = await this.observe(command, commit, input);
    if (found.code !== null) return found;
    const cure = `Make it run in a clean checkout, within ${this.names.timeout}.`;
    throw this.refusal(command, `with ${describeInput(input)} it ${found.ending}`, cure, found.stderr);
  }

  async requireRepeatable(command: string, commit: string, input: Input, earlier: Behaviour, options?: RunSettings) {
    const difference = firstDifference(earlier, await this.observe(command, commit, input, options));
    if (!difference) return;
    const cure = "Keep times, addresses and random order out of its stdout.";
    throw this.refusal(command, `two runs on the same commit differ (${difference})`, cure);
  }

  refusal(command: string, problem: string, cure: string, output = ""): RunStopped {
    const opening = `${this.names.setting} cannot use ${quoted(command)}: ${problem}`;
    return new RunStopped("metric-failed", describeObstacle(opening, undefined, output.trim(), cure));
  }
}
