import { join } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { Builds } from "../checkouts/builds.ts";
import { PawlError, UsageError } from "../core/errors.ts";
import { shellQuote } from "../core/text.ts";
import { planDirectory } from "../jobs/experiment/discovery.ts";
import { type Experiment, loadExperiment } from "../jobs/experiment/doc.ts";
import { awaitsFinish } from "../jobs/finish/finish.ts";
import { addGenerator, fromRoot, keepsDoc, type Setting, writeDoc } from "../jobs/optimize/doc.ts";
import { offerPawlSeed, type Score } from "../jobs/optimize/training.ts";
import { readTextIfPresent } from "../platform/text-file.ts";
import { branchOf, runNameOf } from "../runs/record/records.ts";
import { alreadyRunning } from "../runs/record/run-store.ts";
import { DEFAULT_LIMITS } from "../runs/stop-rules.ts";
import { finishExperiment } from "./experiment/finish.ts";
import { fromHere } from "./experiment/pick-doc.ts";
import { addExperimentFlags, type ExperimentFlags, runExperiment } from "./experiment/run.ts";
import { checkExperiment, measureOnce, showProgress } from "./experiment/validate.ts";
import { repositoryHere } from "./here.ts";
import { untilInterrupted } from "./interrupt.ts";
import { note, print, printJson, warn } from "./print.ts";
import { canAsk, isYes, numbered, questions } from "./questions.ts";
import { addAssistFlag, nonEmpty, oneOf } from "./run-flags.ts";
import { confirmConfinement } from "./unconfined.ts";
import { withRunStore } from "./workspace-runs.ts";

interface Flags extends ExperimentFlags {
  goal?: string;
  tests?: string;
  score?: string;
  direction?: Score["direction"];
  name: string;
  run: boolean;
  finish: boolean;
  agreed?: boolean;
}

export function define(command: Command): void {
  command
    .argument("[command]", "what to make faster, in quotes; default: one of the project's own benchmarks", nonEmpty)
    .option(
      "--goal <text>",
      "what should get faster; without a command, an agent first writes a benchmark for it",
      nonEmpty,
    )
    .option("--score <name>", "improve the number of this name that the command prints, and not its time", nonEmpty)
    .addOption(oneOf("--direction <direction>", "with --score, which way is better", ["minimize", "maximize"]))
    .option("--tests <command>", "how to run the tests (default: as the project does)", nonEmpty)
    .option("--name <name>", "the name of the doc and the branch", experimentName, "optimize")
    .option("-y, --yes", "start without asking")
    .option("--no-run", "stop once the doc is written and checked")
    .option("--no-finish", "end with the run's own branch, and make no pull request of it")
    // A detached run starts the same command line again.
    .addOption(new Option("--agreed").hideHelp())
    .showHelpAfterError('Put the command in quotes, as in: pawl optimize "python bench.py --fast"');
  addExperimentFlags(addAssistFlag(command)).action(optimize);
}

function experimentName(text: string): string {
  if (/^\w[\w.-]{0,99}$/.test(text)) return runNameOf(`${text.replace(/\.md$/i, "")}.md`);
  throw new InvalidArgumentError("Give up to 100 letters, digits, dots and dashes.");
}

function scoreOf({ score: name, direction }: Flags, command: string | undefined): Score | undefined {
  if (name && direction && command) return { name, direction };
  if (!name && !direction) return undefined;
  throw new UsageError(
    '--score, --direction and a command go together, as in: pawl optimize "python train.py" --score val_loss --direction minimize',
  );
}

/** Undefined where nobody can answer. */
type User = ReturnType<typeof questions> | undefined;

async function optimize(typed: string | undefined, flags: Flags): Promise<void> {
  const { repository, workspace } = await repositoryHere();
  const file = join(planDirectory(workspace), `${flags.name}.md`);
  // Before the project is tried, which can take minutes.
  if (flags.goal || (flags.run && !flags.temporal))
    await confirmConfinement({ checkout: { link: [] }, metrics: [] }, workspace, flags);
  const user = canAsk() && !flags.yes && !flags.agreed ? questions() : undefined;
  const place = { repository, workspace, cwd: process.cwd(), file, shownPath: fromHere(file) };
  const options = {
    flags,
    ...showProgress(),
    builds: new Builds(await withRunStore(async (store) => store.dirOf(flags.name), workspace)),
    maxTimeMs: flags.maxTime,
    sandbox: flags.sandbox,
    interactive: Boolean(user),
  };
  const ready = (signal: AbortSignal) =>
    withRunStore((store) => {
      const choose = (commands: string[]) => chooseBenchmark(commands, flags, user, signal);
      return prepare(typed, flags, user, { ...place, ...options, store, signal, chooseBenchmark: choose });
    }, workspace);
  const stopAsking = () => {
    user?.close();
    options.steps.stop();
  };
  try {
    if (flags.agreed || (await untilInterrupted(ready).finally(stopAsking)))
      await runAndFinish(
        file,
        isExpensive(loadExperiment(file, workspace).experiment) ? { ...flags, finish: false } : flags,
        options.builds,
      );
  } finally {
    await options.builds.close();
  }
}

async function runAndFinish(file: string, flags: Flags, builds: Builds): Promise<void> {
  const summary = await runExperiment(file, { ...flags, untilExhausted: true }, ["--agreed"], builds);
  if (!summary || !flags.finish || summary.stop === "interrupted") return;
  if (!(await withRunStore((store) => awaitsFinish(store, runNameOf(file))))) return;
  const maxCost = (flags.maxCost ?? DEFAULT_LIMITS.maxCostUsd) - (summary.costUsd ?? 0);
  note("\nMaking a pull request of the results, which are measured and checked afresh.");
  // The run's results are safe on its branch, whatever happens here.
  await finishExperiment(file, { ...flags, maxCost }, builds).catch((error) => {
    if (!(error instanceof PawlError)) throw error;
    warn(`${error.message}\nThere is no pull request yet. To try again: pawl experiment finish ${flags.name}`);
  });
}

/** All that comes before the run. Says whether to start it. */
async function prepare(typed: string | undefined, flags: Flags, user: User, setting: Setting): Promise<boolean> {
  const { repository, store, file, signal } = setting;
  const { name, goal } = flags;
  const [command, tests] = [typed, flags.tests].map((given) => given && fromRoot(given, repository, setting.cwd));
  const request = { command, tests, goal, score: scoreOf(flags, command) };
  if (store.isRunning(name)) throw alreadyRunning(name);
  const started = store.lastNumber(name) > 0;

  const text = readTextIfPresent(file);
  const reused = text !== undefined && keepsDoc(text, request, started, setting);
  if (reused && started && flags.run) return true;
  if (reused) note(`Using ${fromHere(file)} as it is.`);
  else await writeDoc(request, setting).finally(() => setting.steps?.begin(undefined));

  const checked = await checkExperiment(file, flags);
  const { experiment } = checked.doc;
  // A run begins with the same measurements, so they are only taken first for someone who will read them.
  if ((user || !flags.run) && !isExpensive(experiment))
    for (const line of await measureOnce(checked, signal, setting)) (flags.json ? note : print)(line);
  const unguarded = !isExpensive(experiment) && warnOfMissingTests(experiment);
  const resume = `pawl experiment run ${shellQuote(name)}`;
  // A generator costs a turn, so it waits for the user's yes.
  const agree = async () => {
    const agrees = async (question: string) => user?.confirm(question, signal) ?? Boolean(flags.yes);
    if (!started) await (isExpensive(experiment) ? offerPawlSeed(experiment, setting, agrees) : addGenerator(setting));
    setting.steps?.begin(undefined);
    return true;
  };
  if (!flags.run) {
    if (flags.yes || flags.assistCommand) await agree();
    if (flags.json) printJson({ name, doc: file, branch: branchOf(name) });
    else print(`${fromHere(file)} is ready. To start, give the same command without --no-run.`);
    return false;
  }
  if (user) {
    const question = `Start? Results arrive on ${branchOf(name)}, and Ctrl+C stops at any time.`;
    const yes = unguarded ? isYes(await user.ask(`${question} [y/N]`, signal)) : await user.confirm(question, signal);
    if (!yes) note(`Nothing was started. Edit ${fromHere(file)} if you wish, and run the same command again.`);
    return yes && agree();
  }
  if (!flags.yes)
    throw new UsageError(
      `Nothing was started, as there is no terminal to ask on. Read ${fromHere(file)}, then add --yes.`,
    );
  if (unguarded && !reused)
    throw new UsageError(`Nothing was started. Name the tests with --tests COMMAND or, to do without: ${resume}`);
  return agree();
}

async function chooseBenchmark(benchmarks: string[], flags: Flags, user: User, signal: AbortSignal) {
  const choices = [...benchmarks.slice(0, 20), ...(flags.goal ? [undefined] : [])];
  if (choices.length <= 1) return choices[0];
  const labels = choices.map((command) => command ?? "have an agent write one for the goal");
  note(`The project's own benchmarks:\n${numbered(labels)}`);
  const index = flags.yes ? 0 : await user?.choose("Which one", choices.length, 1, signal);
  if (index !== undefined) return choices[index];
  throw new UsageError('Name one, as in pawl optimize "COMMAND", or give --yes for the first.');
}

/** Such a doc gets no dry run and no finish, which would each cost more trainings. */
function isExpensive({ metrics }: Experiment): boolean {
  return metrics.some(({ expensive }) => expensive);
}

/** Says whether nothing at all guards behaviour. */
function warnOfMissingTests({ tests, sameOutput, metrics }: Experiment): boolean {
  if (tests || metrics.some(({ direction }) => direction === "stable")) return false;
  const but = sameOutput.length > 0 ? " but the command's own output" : "";
  warn(
    `THERE ARE NO TESTS, so nothing guards behaviour${but}. A change that is fast and wrong can be kept. Name them with --tests COMMAND.`,
  );
  return sameOutput.length === 0;
}
