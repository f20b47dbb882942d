import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { clip, joinLines, oneLine } from "../core/text.ts";
import type { CommandFailure } from "../core/verdict.ts";
import { collect, type Finished } from "../platform/output.ts";
import type { Env } from "../platform/paths.ts";
import { type Child, describeExit, type ProcessOptions, startShell } from "../platform/process.ts";
import { Secrets } from "../platform/secrets.ts";
import { printable } from "../platform/terminal-text.ts";
import { reportingRecipes } from "../shell/make.ts";
import { BROKEN_PIPE, type FailedStage, reportingStages, STAGES_FILE, takeStages } from "../shell/pipelines.ts";
import { ENVIRONMENTS } from "../toolchains/all.ts";

/** Starts every command that runs an agent's code: set-up, builds, checks and metrics. */
export interface Executor {
  start(command: string, options: ExecutorOptions): Child;
  /** Whether commands can find their folder at other paths too. */
  mountsAliases?: true;
  /** From now on, what is in the user's caches may be an agent's doing. */
  agentStarts?(): void;
  /** What to add to the output of a command that failed because of the executor. */
  explain?(output: string): string | undefined;
}

interface ExecutorOptions extends ProcessOptions {
  aliases?: string[];
  /** One of those. */
  startIn?: string;
  /** The commit whose code it runs. */
  commit?: string;
}

/** With all of the user's rights. */
export const unconfined: Executor = { start: startShell };

export interface CommandOptions extends Omit<ExecutorOptions, "cwd" | "env" | "aliases" | "commit"> {
  /** Added to the folder's own environment. */
  env?: Env;
}

export interface CommandResult extends Finished {
  /** The commands that failed inside its pipelines, whatever its own exit code. */
  failedStages: FailedStage[];
}

export interface RunningCommand extends Child {
  /** Reads its output and waits for its end. `onLine` sees all of stdout as it is, while `output` is masked. Call it once. */
  result(onLine?: (line: string) => void): Promise<CommandResult>;
}

/** Runs commands in one folder, through an executor. */
export class CommandRunner {
  /** Further paths at which commands find the folder: those at which its build was made. */
  protected aliases: string[] = [];
  /** The commit that its files come from, ready or not. */
  protected checkedOut: string | undefined;

  constructor(
    readonly dir: string,
    private readonly baseEnv: Env,
    private readonly executor: Executor = unconfined,
    readonly secrets = new Secrets(baseEnv, [dir]),
  ) {}

  get env(): Env {
    return this.baseEnv;
  }

  /** Takes this folder out of the paths in `text`. An agent that was shown them would edit the wrong checkout. */
  relative(text: string): string {
    const without = (rest: string, dir: string) => rest.replaceAll(`file://${dir}/`, "").replaceAll(`${dir}/`, "");
    return [this.dir, ...this.aliases].reduce(without, text);
  }

  start(command: string, options: CommandOptions): RunningCommand {
    const stages = join(tmpdir(), `pawl-stages-${randomUUID()}`);
    const own = { ...this.env, ...options.env };
    const script = reportingStages(command, { root: this.dir, folders: [this.dir] });
    const env: Env = { ...own, ...reportingRecipes(script, this.dir, own), [STAGES_FILE]: stages };
    for (const { forCommand } of ENVIRONMENTS) Object.assign(env, forCommand?.(command, this.dir, own));
    const child = this.executor.start(script, {
      ...options,
      cwd: this.dir,
      env,
      aliases: this.aliases,
      commit: this.checkedOut,
    });
    const failedStages = child.exited.then(
      () => takeStages(stages),
      () => [],
    );
    return {
      ...child,
      result: async (onLine) => {
        const finished = await collect(child, onLine);
        const explanation = finished.code === 0 ? undefined : this.executor.explain?.(finished.output);
        const output = joinLines([explanation, this.secrets.mask(this.relative(finished.output))]);
        const wasCutOff = BROKEN_PIPE.test(output);
        return {
          ...finished,
          output,
          failedStages: (await failedStages)
            .filter(({ filtered }) => filtered || !wasCutOff)
            .map((stage) => ({ ...stage, command: this.relative(stage.command) })),
        };
      },
    };
  }

  /** Throws the signal's reason if it was aborted, as the result then means nothing. */
  async run(command: string, options: CommandOptions, onLine?: (line: string) => void): Promise<CommandResult> {
    const result = await this.start(command, options).result(onLine);
    options.signal?.throwIfAborted();
    return result;
  }
}

/** For a command whose only result is whether it passes: `npm test | tail` fails when `npm test` does. */
export function failureOf(what: string, result: CommandResult): CommandFailure | undefined {
  const { output, code, timedOut, failedStages } = result;
  if (code !== 0 || timedOut) return { reason: `${what} ${describeExit(result)}`, output };
  const hidden = failedStages.find(({ filtered }) => filtered);
  return hidden && { reason: `${what} failed: ${describeStage(hidden)}`, output };
}

export function describeStage({ command, code }: FailedStage): string {
  return `\`${oneLine(command, 120)}\` exited with code ${code} inside a pipeline`;
}

/** Tells the user of a command without which a run cannot go on. */
export function describeObstacle(problem: string, command: string | undefined, output: string, cure: string): string {
  const lines = [`${problem}.`, command && `$ ${command}`, clip(output, 4000, 0.2)];
  return printable(joinLines([...lines, `${cure} Then run the same command again.`]));
}
