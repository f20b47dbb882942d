import { RunStopped } from "../core/stop.ts";
import { count } from "../core/text.ts";
import { unmeasured } from "../core/verdict.ts";
import { printable } from "../platform/terminal-text.ts";
import { BehaviourGuard, quoted } from "./behaviour.ts";
import type { CreateGate } from "./gate.ts";

/** Rejects a candidate that changes the exit code or the stdout of one of the `same_output` commands. */
export const sameOutputGate: CreateGate = ({ sameOutput: commands = [], timeoutMs }, context) => {
  if (commands.length === 0) return undefined;
  const withFreshSeed = () => {
    const seed = 1 + Math.floor(context.random() * (2 ** 31 - 2));
    return { seed, guard: new BehaviourGuard(context, { timeoutMs, env: { PAWL_SEED: String(seed) } }) };
  };
  let checked = false;

  const refusal = (command: string, problem: string, cure: string, output = "") => {
    const lines = [
      `same_output cannot use ${quoted(command)}: ${problem}.`,
      output.trim(),
      `${cure} Then run the same command again.`,
    ];
    return new RunStopped("metric-failed", printable(lines.filter(Boolean).join("\n")));
  };
  const unrepeatable = (command: string, difference: string) =>
    refusal(
      command,
      `two runs on the same commit differ (${difference})`,
      "Keep times, addresses and random order out of its stdout.",
    );

  return {
    runsCommands: true,
    async baseline(incumbent) {
      const { guard } = withFreshSeed();
      for (const command of checked ? [] : commands) {
        const { code, ending, stdout, stderr } = await guard.expected(command, incumbent);
        // A command that cannot start would do so again on every candidate, and pass them all.
        if (
          code === null ||
          code === 126 ||
          code === 127 ||
          (code !== 0 &&
            stdout === "" &&
            /no such file|can't open|cannot (open|find module)|no module named/i.test(stderr))
        ) {
          throw refusal(command, `it ${ending}`, "Make it run in a clean checkout, within metric_timeout.", stderr);
        }
        const difference = await guard.instability(command, incumbent);
        if (difference) throw unrepeatable(command, difference);
        if (stdout === "")
          context.report.warn(`${quoted(command)} prints nothing, so same_output holds only that it ${ending}.`);
      }
      checked = true;
      return [];
    },

    async check({ base, commit }) {
      const { seed, guard } = withFreshSeed();
      for (const command of commands) {
        const { code, ending, stderr } = await guard.expected(command, base);
        // Two runs that were both cut off would agree, and show nothing.
        if (code === null)
          throw refusal(command, `with PAWL_SEED=${seed} it ${ending}`, "Make it end within metric_timeout.", stderr);
        const found = await guard.difference(command, base, commit);
        if (!found) continue;
        if (found.unstable) throw unrepeatable(command, found.unstable);
        const reason = `it changed the output of ${quoted(command)} with PAWL_SEED=${seed}: ${found.difference}`;
        return { stop: { ...unmeasured("rejected", reason, found.actual.stderr || undefined), gate: "same-output" } };
      }
      return { passed: `same output: ${count(commands.length, "command")}` };
    },
  };
};
