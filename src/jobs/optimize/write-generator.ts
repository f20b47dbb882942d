// An agent writes a generator of inputs, and Pawl tries it before it relies on it.

import { join } from "node:path";
import type { Checkout } from "../../checkouts/checkout.ts";
import type { Commands } from "../../checkouts/confinement.ts";
import { generatorFolders, readGenerators, writeGenerator } from "../../checkouts/generators.ts";
import { withTrialCheckout } from "../../checkouts/temporary.ts";
import type { CheckoutConfig } from "../../core/criteria.ts";
import { formatDuration, MINUTE, SECOND } from "../../core/duration.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { LARGE, SMALL } from "../../core/generator.ts";
import { clip, oneLine } from "../../core/text.ts";
import { type Behaviour, describeInput, firstDifference, observe } from "../../gates/behaviour.ts";
import { type Profile, takeProfile } from "../../measure/profile/profile.ts";
import type { HotFunction } from "../../measure/profile/summary.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import { isBenchmarkFile } from "../../toolchains/file-kinds.ts";
import { withoutProfile } from "../../toolchains/profiler.ts";
import { type AssistRequest, commandIn, withAssistant } from "../assist.ts";
import { generatorPrompt } from "./generator-prompt.ts";

const TURNS = 2;
/** Every keep runs it ten times at the larger size. */
const LONGEST_MS = 15 * SECOND;
/** For one run, which may have to compile it. */
const TIMEOUT_MS = 5 * MINUTE;
/** Beside its sources, so that a doc which is written again finds it. */
const COMMAND_FILE = "command.txt";

export interface GeneratorRequest extends Omit<AssistRequest, "role"> {
  name: string;
  benchmark: string;
  goal: string;
}

/** The command of a generator in the user's tree, or why none could be had. One that is there is not paid for again. */
export async function findGenerator(request: GeneratorRequest): Promise<{ command: string } | { problem: string }> {
  const { repository, name, report } = request;
  const { last: earlier, next: folder } = generatorFolders(repository.root, name);
  const known = earlier && readTextIfPresent(join(repository.root, earlier, COMMAND_FILE))?.trim();
  if (!known && request.agents.length === 0)
    return { problem: "the run has no agent program to write one, and no --assist-command" };

  const profile = await withTrialCheckout(request, withGenerators(request.criteria, undefined), (checkout) =>
    profileOf(request.benchmark, checkout, request),
  );
  if (known) {
    const problem = await problemWith(known, readGenerators(repository.root, [known]), profile, request);
    if (!problem) return { command: known };
    if (request.agents.length === 0) return { problem: `the one in ${earlier} will not do. ${problem}` };
    report.say(`The generator in ${earlier} will not do. ${problem}`);
  }

  report.say("An agent is writing a generator of inputs, to check each change on inputs that its author has not seen.");
  return withAssistant({ ...request, role: "generator" }, async (assistant) => {
    let problem: string | undefined;
    for (let n = 1; n <= TURNS; n++) {
      const reply = await assistant.turn(generatorPrompt({ ...request, profile: profile?.text, folder, problem }));
      if (reply.problem) return { problem: reply.problem };
      const command = commandIn(reply.text);
      const found = sourcesIn(assistant.dir, folder, command);
      problem = "problem" in found ? found.problem : await problemWith(found.command, found.sources, profile, request);
      if ("sources" in found && !problem) {
        const files = { ...found.sources[folder], [COMMAND_FILE]: `${found.command}\n` };
        writeGenerator(join(repository.root, folder), files);
        return { command: found.command };
      }
      report.warn(`That generator will not do. ${problem}`);
    }
    return { problem: "the agent wrote no usable one" };
  });
}

type Sources = NonNullable<CheckoutConfig["generators"]>;

function sourcesIn(
  dir: string,
  folder: string,
  command?: string,
): { command: string; sources: Sources } | { problem: string } {
  if (!command) return { problem: 'The reply did not end with a line "COMMAND: …".' };
  try {
    const sources = readGenerators(dir, [command]);
    return sources?.[folder]
      ? { command, sources }
      : { problem: `It must lie in ${folder}/, and its command must name that.` };
  } catch (error) {
    if (error instanceof UsageError) return { problem: messageOf(error) };
    throw error;
  }
}

function withGenerators(criteria: Commands, generators: Sources | undefined): Commands {
  return { ...criteria, checkout: { ...criteria.checkout, generators } };
}

/** Undefined where Pawl has no profiler that works. */
async function profileOf(command: string, checkout: Checkout, { base, report, signal }: GeneratorRequest) {
  report.activity(`profiling ${oneLine(command)}`);
  return takeProfile({ command, auto: true, timeoutMs: TIMEOUT_MS }, checkout, base, signal).catch(withoutProfile);
}

/** Why a generator cannot be relied on, if it cannot. It is tried in a clean checkout, with only its own folder added. */
function problemWith(
  command: string,
  sources: Sources | undefined,
  benchmark: Profile | undefined,
  request: GeneratorRequest,
) {
  const { base, report, signal } = request;
  return withTrialCheckout(request, withGenerators(request.criteria, sources), async (checkout) => {
    const seed = 2 + Math.floor(Math.random() * (2 ** 31 - 4));
    const inputs = [seed, seed, seed + 1].map((seed) => ({ seed, size: SMALL }));
    const runs: Behaviour[] = [];
    for (const input of [...inputs, { seed, size: LARGE }]) {
      const settings = { timeoutMs: TIMEOUT_MS, reuse: true };
      const run = await observe({ gateCheckout: checkout, report, signal }, command, base, input, settings);
      if (run.code !== 0) return `With ${describeInput(input)} it ${run.ending}.\n${clip(run.stderr, 1500)}`;
      runs.push(run);
    }
    const [first, small, other, large] = runs;
    if (!first || !small || !other || !large) throw new Error("a generator's trial lacks a run");
    const difference = firstDifference(first, small);
    if (difference) return `Two runs with PAWL_SEED=${seed} differ: ${difference}.`;
    if (!firstDifference(small, other)) return "It prints the same whatever PAWL_SEED is.";
    if (!firstDifference(small, large)) return "It prints the same whatever PAWL_SIZE is.";
    if (large.ms > LONGEST_MS)
      return `With PAWL_SIZE=${LARGE} it takes ${formatDuration(large.ms)}, and should take 2 or 3 seconds.`;

    const own = benchmark && (await profileOf(`export PAWL_SIZE=${LARGE}; ${command}`, checkout, request));
    if (benchmark && own) return problemWithProfile(own, benchmark);
    // Without a profile, the least that can be asked is that the time goes to what grows with the inputs.
    const quickest = Math.min(small.ms, other.ms);
    if (large.ms < 2 * quickest)
      return `It takes ${formatDuration(quickest)} at size ${SMALL} and ${formatDuration(large.ms)} at size ${LARGE}, so most of its time goes to starting up.`;
    report.warn("There is no profile to show that the generator runs the same code as the benchmark.");
    return undefined;
  });
}

/** Some profilers leave all that the runtime does outside the project's functions, so shares are held against the benchmark's. */
export function problemWithProfile(own: Profile, benchmark: Profile): string | undefined {
  const total = (functions: HotFunction[]) => functions.reduce((sum, { share }) => sum + share, 0);
  const all = own.functions ?? [];
  const hot = benchmark.functions?.filter(({ file }) => !isBenchmarkFile(file)) ?? [];
  // Other inputs reach other functions of the same modules. In a project of a file or two, only names tell code apart.
  const byFile = new Set(hot.map(({ file }) => file)).size > 2;
  const shared = total(all.filter((a) => hot.some((b) => a.file === b.file && (byFile || a.name === b.name))));
  if (shared >= total(all) / 2 && shared >= total(hot) / 2) return undefined;
  const [its, theirs] = [shared, total(hot)].map((share) => Math.round(100 * share));
  return `With PAWL_SIZE=${LARGE}, only ${its}% of its time goes to the code in which the benchmark spends ${theirs}%. Its profile:\n${own.text}`;
}
