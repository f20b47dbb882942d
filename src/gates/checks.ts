import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { failureOf } from "../checkouts/executor.ts";
import { GENERATORS_FOLDER } from "../core/generator.ts";
import { clip, oneLine } from "../core/text.ts";
import { type CommandFailure, rejectedBy } from "../core/verdict.ts";
import { removeTree } from "../platform/paths.ts";
import { mayConfigureCheck } from "../toolchains/file-kinds.ts";
import { quoted } from "./behaviour.ts";
import type { CreateGate } from "./gate.ts";

const OUTPUT_LIMIT = 2500;

/** The project's linters, formatters and type checkers. One that passes on the incumbent must pass on a keep. */
export const checksGate: CreateGate = ({ projectChecks: commands = [], timeoutMs }, context) => {
  if (commands.length === 0) return undefined;
  /** The checks that are known to fail on an incumbent. */
  let failing: { incumbent: string; commands: Set<string> } | undefined;

  /** The failures of these checks, which share one clean checkout. */
  async function failuresAt(commit: string, some: string[]): Promise<Map<string, CommandFailure>> {
    const { gateCheckout: checkout, report, signal } = context;
    const failures = new Map<string, CommandFailure>();
    if (some.length === 0) return failures;
    checkout.invalidate();
    const unprepared = await checkout.prepare(commit, signal);
    if (unprepared) return new Map(some.map((command) => [command, unprepared]));
    checkout.invalidate();
    await withoutGenerators(checkout.dir, async () => {
      for (const command of some) {
        report.activity(`running ${quoted(command)} at ${commit.slice(0, 7)}`);
        const failure = failureOf(quoted(command), await checkout.run(command, { signal, timeoutMs }));
        if (failure) failures.set(command, failure);
      }
    });
    return failures;
  }

  return {
    runsCommands: true,

    async baseline(incumbent) {
      if (failing) return [];
      const failures = await failuresAt(incumbent, commands);
      failing = { incumbent, commands: new Set(failures.keys()) };
      for (const { reason, output } of failures.values()) {
        const last = oneLine(output.trim().split("\n").at(-1) ?? "");
        context.report.warn(`A check fails already, and so blocks nothing: ${reason}${last && ` (${last})`}`);
      }
      const passing = commands.filter((command) => !failures.has(command));
      if (passing.length > 0) context.report.say(`Checks that must go on passing: ${passing.map(quoted).join(", ")}.`);
      return [];
    },

    async check({ base, commit }) {
      if (failing?.incumbent !== base) failing = { incumbent: base, commands: new Set() };
      const excused = failing.commands;
      const binding = () => commands.filter((command) => !excused.has(command));
      const failures = await failuresAt(commit, binding());
      // Only a failure that repeats excuses a check, or one flake would let a fault through.
      const onBase = await failuresAt(base, [...(await failuresAt(base, [...failures.keys()])).keys()]);
      for (const command of onBase.keys()) excused.add(command);
      const broken = [...failures].flatMap(([command, failure]) => (excused.has(command) ? [] : failure));
      const names = binding().map((command) => oneLine(command, 100));
      if (broken.length === 0) return { passed: names.length > 0 ? `checks: ${names.join(", ")}` : undefined };
      const reason = `it breaks a check: ${broken.map((failure) => failure.reason).join(", and ")}`;
      const output = broken.map((failure) => clip(failure.output, OUTPUT_LIMIT / broken.length, 0.8)).join("\n");
      return { stop: rejectedBy("checks", reason, output) };
    },

    async confirm({ changed }) {
      const settings = changed.filter(mayConfigureCheck);
      return {
        flags: settings.length > 0 ? [`It changes what may configure a check: ${oneLine(settings.join(", "))}.`] : [],
      };
    },
  };
};

/** A generator is no part of the project, and need not follow its style. Deleting it would cost the checkout its set-up. */
async function withoutGenerators(checkout: string, work: () => Promise<void>): Promise<void> {
  const [folder, aside] = [join(checkout, GENERATORS_FOLDER), `${checkout}.generators`];
  if (!existsSync(folder)) return work();
  removeTree(aside);
  renameSync(folder, aside);
  await work();
  removeTree(folder);
  renameSync(aside, folder);
}
