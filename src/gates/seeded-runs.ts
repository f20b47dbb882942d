// Runs of a command that makes its inputs from `PAWL_SEED`, for an experiment's `same_output` and a loop's reference.

import { describeObstacle } from "../checkouts/executor.ts";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import { RunStopped } from "../core/stop.ts";
import {
  type Behaviour,
  describeInput,
  firstDifference,
  type Input,
  observe,
  quoted,
  type RunSettings,
} from "./behaviour.ts";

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
