import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { oneLine } from "../core/text.ts";
import type { Ending, TraceEvent } from "../core/trace.ts";
import type { Tokens } from "../models/prices.ts";
import { type Config, loadConfig } from "../platform/config.ts";
import { collect, type Finished, lines } from "../platform/output.ts";
import { type Env, removeFolder, shortTempDir, which } from "../platform/paths.ts";
import { describeExit, startProcess } from "../platform/process.ts";
import { findWorkspace, type Workspace } from "../platform/workspace.ts";
import { DenialWatcher } from "../sandbox/denials.ts";
import { OR_WITHOUT } from "../sandbox/sandbox.ts";
import type { Agent, AnswerRequest, Readiness, Turn } from "./agent.ts";
import { Conversations } from "./conversations.ts";

/** What is particular to one agent program that prints its events as lines of JSON. */
export interface CliProgram {
  program: string;
  /** The command that installs it. */
  install: string;
  check(path: string, env: Env, workspace: Workspace): Promise<Readiness>;
  /** Why its sandbox cannot work on this machine, with the cure, if it cannot. */
  sandboxProblem(path: string, env: Env): Promise<string | undefined>;
  /** Whether it runs no command in this turn, and so can do without its sandbox. */
  refusesCommands?(turn: Turn): boolean;
  /** Readies the checkout for a turn, and may return the way to undo that. */
  prepare?(turn: Turn): (() => void) | undefined;
  start(path: string, turn: CliTurn): Promise<{ args: string[]; env?: Env }>;
  /** What the user should know about how it keeps to the turn's mode. */
  caveat?(turn: Turn): string | undefined;
  /** How to start it for one reply, with `system` as its instructions and no tools. */
  toolless(path: string, system: string, turn: CliTurn): Promise<{ args: string[]; env?: Env }>;
  reader(turn: CliTurn): StreamReader;
}

export interface CliTurn extends Turn {
  workspace: Workspace;
  config: Config;
  /** A folder of the turn's own, which is removed after it. */
  scratch: string;
  /** Set if the turn continues that session. */
  earlier?: CliSession;
  /** Set while the sandbox is on. */
  denials?: DenialWatcher;
}

export interface CliSession {
  id: string;
  /** What it has used so far, for a program that reports totals. */
  tokens?: Tokens;
  costUsd?: number | null;
}

/** A worker makes an agent anew for each turn, so this is the process's. */
const sessions = new Conversations<CliSession>();

/** Translates the output of one turn. */
export interface StreamReader {
  read(line: string): TraceEvent[];
  /** Set once the program has said how the turn ended. */
  readonly ending: Ending | undefined;
  /** The program must be stopped now, since each further request would be billed. */
  readonly mustStop?: boolean;
  /** The program's session, once `usage` has been asked. */
  readonly session?: CliSession;
  /** What the turn used, asked once the program is gone. */
  usage(): Promise<TraceEvent[]>;
}

/** How long a program may linger after its final event. */
const GRACE_MS = 3000;
export const PROBE_TIMEOUT_MS = 20_000;

export function cliAgent(cli: CliProgram): Omit<Agent, "name"> {
  const missing = `${cli.program} is not on PATH. Install it with: ${cli.install}`;
  const denials = new DenialWatcher(`${cli.program}'s sandbox`);
  let sandboxProblem: Promise<string | undefined> | undefined;
  return {
    async check(env, workspace) {
      const path = which(cli.program, env);
      if (!path) return { ready: false, problem: missing };
      return cli.check(path, env, workspace ?? (await findWorkspace(process.cwd(), env)));
    },
    async *run(turn) {
      const path = which(cli.program, turn.env);
      if (!path) return yield { type: "end", ending: { reason: "unavailable", message: missing } };
      if (turn.sandbox) sandboxProblem ??= cli.sandboxProblem(path, turn.env);
      const problem = turn.sandbox ? await sandboxProblem : undefined;
      if (problem && !cli.refusesCommands?.(turn)) {
        sandboxProblem = undefined; // The user may apply the cure before the next turn.
        const message = `${cli.program}'s sandbox cannot start: ${problem}${OR_WITHOUT}`;
        return yield { type: "end", ending: { reason: "unavailable", message } };
      }
      const caveat = cli.caveat?.(turn);
      if (caveat) yield { type: "notice", text: caveat, warning: true };
      const sandbox = turn.sandbox && !problem;
      const workspace = turn.workspace ?? (await findWorkspace(turn.cwd, turn.env));
      const config = loadConfig(workspace);
      const scratch = shortTempDir(turn.env);
      try {
        yield* runTurn(path, cli, {
          ...turn,
          ...sessions.open(turn),
          sandbox,
          workspace,
          config,
          scratch,
          denials: sandbox ? denials : undefined,
        });
      } finally {
        await removeFolder(scratch);
      }
    },
    async *answer(question) {
      const path = which(cli.program, question.env);
      if (!path) return yield { type: "end", ending: { reason: "unavailable", message: missing } };
      yield* answer(path, cli, question);
    },
  };
}

/** In an empty folder, so that no project's instructions or settings apply. */
async function* answer(
  path: string,
  cli: CliProgram,
  { system, ...question }: AnswerRequest,
): AsyncGenerator<TraceEvent> {
  const scratch = shortTempDir(question.env);
  const cwd = join(scratch, "empty");
  try {
    await mkdir(cwd);
    const workspace = await findWorkspace(cwd, question.env);
    const turn = { ...question, cwd, readable: [], sandbox: false, workspace, config: loadConfig(workspace), scratch };
    yield* runTurn(path, { ...cli, prepare: undefined, start: () => cli.toolless(path, system, turn) }, turn);
  } catch (error) {
    const failed: Ending = { reason: "failed", message: messageOf(error) };
    yield { type: "end", ending: question.signal.aborted ? { reason: "interrupted" } : failed };
  } finally {
    await removeFolder(scratch);
  }
}

async function* runTurn(path: string, cli: CliProgram, turn: CliTurn): AsyncGenerator<TraceEvent> {
  const { cwd, signal, denials } = turn;
  const { args, env } = await cli.start(path, turn);
  const reader = cli.reader(turn);
  const undo = cli.prepare?.(turn);
  const child = startProcess(path, args, {
    cwd,
    env: { ...turn.env, ...env },
    signal,
    input: turn.prompt,
    launcher: turn.launcher,
  });
  const stderr = lastLines(lines(child.stderr));
  let grace: NodeJS.Timeout | undefined;
  try {
    for await (const line of lines(child.stdout)) {
      for (const event of reader.read(line)) {
        yield event;
        const denial = event.type === "tool-result" && denials?.read(event.output);
        if (denial) yield { type: "notice", text: denial, warning: true };
      }
      if (reader.mustStop) child.stop();
      // An agent may take up work again after a result, when a background task of its own reports back.
      if (!reader.ending) clearTimeout(grace);
      grace = reader.ending && (grace ?? setTimeout(child.stop, GRACE_MS));
    }
    const unfinished = await child.exited.then(
      async (exit): Promise<Ending> => ({
        reason: "failed",
        message: [`${cli.program} ${describeExit(exit)} without a result`, ...(await stderr)].join(": "),
      }),
      (error): Ending => ({ reason: "unavailable", message: `${messageOf(error)}. Reinstall it: ${cli.install}` }),
    );
    yield* await reader.usage();
    sessions.remember(turn, reader.session);
    const cutOff = signal.aborted && reader.ending?.reason !== "completed";
    yield { type: "end", ending: cutOff ? { reason: "interrupted" } : (reader.ending ?? unfinished) };
  } finally {
    clearTimeout(grace);
    child.stop();
    await child.exited.catch(() => {});
    undo?.();
  }
}

export async function lastLines(source: AsyncIterable<string>): Promise<string[]> {
  let last: string[] = [];
  for await (const line of source) if (line.trim()) last = [...last.slice(-2), oneLine(line)];
  return last;
}

/** Runs a short command that asks a program about itself. Undefined if it cannot be started. */
export function probe(
  path: string,
  args: string[],
  env: Env,
  onLine?: (line: string) => void,
): Promise<Finished | undefined> {
  return collect(startProcess(path, args, { cwd: "/", env, timeoutMs: PROBE_TIMEOUT_MS }), onLine).catch(
    () => undefined,
  );
}
