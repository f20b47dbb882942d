import { accessSync, constants, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { AGENT_NAMES, createAgent } from "../agents/registry.ts";
import { messageOf } from "../core/errors.ts";
import { table } from "../core/text.ts";
import { COUNTER_CURE, findCounter } from "../measure/instruments/instructions.ts";
import { verifyDatabase } from "../platform/database.ts";
import { GIT_SOURCE, gitVersion, OLDEST_GIT } from "../platform/git.ts";
import { type Env, pawlHome, which } from "../platform/paths.ts";
import { findWorkspace } from "../platform/workspace.ts";
import { sandboxProblem } from "../sandbox/sandbox.ts";
import { workspaceHere } from "./here.ts";
import { listenForInterrupt } from "./interrupt.ts";
import { note, print, printJson } from "./print.ts";
import { askOnce, canAsk, isYes } from "./questions.ts";

/** A row of `doctor --json`. */
interface CheckResult {
  name: string;
  ok: boolean;
  /** Whether Pawl can do nothing without it. */
  required: boolean;
  /** What was found, or what is wrong and its cure. */
  detail: string;
}

type Check = (env: Env) => CheckResult | CheckResult[] | Promise<CheckResult | CheckResult[]>;

/** In the order that `pawl doctor` shows them. */
const CHECKS: Check[] = [node, git, home, databases, agents, sandboxPrograms, sandbox, instructionCounter];

const OLDEST_NODE = "20.19";

function node(): CheckResult {
  return versioned("node", process.versions.node, OLDEST_NODE, "https://nodejs.org");
}

async function git(env: Env): Promise<CheckResult> {
  return versioned("git", which("git", env) && (await gitVersion(env)), OLDEST_GIT, GIT_SOURCE);
}

function versioned(name: string, version: string | undefined, oldest: string, source: string): CheckResult {
  if (version && version.localeCompare(oldest, "en", { numeric: true }) >= 0) {
    return { name, ok: true, required: true, detail: version };
  }
  const problem = version ? `${version} is too old` : "not installed";
  return { name, ok: false, required: true, detail: `${problem}. Get ${oldest} or later from ${source}` };
}

function home(env: Env): CheckResult {
  const path = pawlHome(env);
  let nearest = path;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    accessSync(`${nearest}/`, constants.W_OK | constants.X_OK); // With the slash, a file fails too.
    return { name: "home", ok: true, required: true, detail: path };
  } catch (error) {
    const detail = `${path} cannot be written (${messageOf(error)}). Set PAWL_HOME to a folder that can.`;
    return { name: "home", ok: false, required: true, detail };
  }
}

/** A row for this folder's database and for that of the global lessons, if one is damaged. */
async function databases(env: Env): Promise<CheckResult[]> {
  const workspace = await findWorkspace(process.cwd(), env).catch(() => undefined);
  const stores = [workspace?.storeDir ?? [], join(pawlHome(env), "global")].flat();
  return stores.flatMap((store) => {
    try {
      if (existsSync(join(store, "pawl.db"))) verifyDatabase(store);
      return [];
    } catch (error) {
      return { name: "database", ok: false, required: true, detail: messageOf(error) };
    }
  });
}

function agents(env: Env): Promise<CheckResult[]> {
  return Promise.all(
    AGENT_NAMES.map(async (name) => {
      // The built-in agent reads the config, and a broken home is for its own row to report.
      const readiness = await createAgent(name)
        .check(env)
        .catch((error) => ({ ready: false, problem: messageOf(error) }) as const);
      const detail = readiness.ready ? `billing: ${readiness.billing.description}` : readiness.problem;
      return { name, ok: readiness.ready, required: false, detail };
    }),
  );
}

/** macOS has a sandbox of its own. */
function sandboxPrograms(env: Env): CheckResult[] {
  if (process.platform !== "linux") return [];
  return Object.entries({ bubblewrap: "bwrap", socat: "socat" }).map(([name, program]) => {
    const path = which(program, env);
    const cure = `not installed, and the agents' sandbox needs it. Install it: apt install ${name} (or dnf, pacman)`;
    return { name, ok: path !== undefined, required: false, detail: path ?? cure };
  });
}

function instructionCounter(env: Env): CheckResult {
  const counter = findCounter(env);
  const detail = counter
    ? `${counter.name} counts them`
    : `"measure: instructions" has nothing to count with. ${COUNTER_CURE}`;
  return { name: "instructions", ok: counter !== undefined, required: false, detail };
}

async function sandbox(env: Env): Promise<CheckResult> {
  const problem = await sandboxProblem(env);
  const detail = problem ?? "confines the built-in agent's commands";
  return { name: "sandbox", ok: !problem, required: false, detail };
}

export function define(command: Command): void {
  command
    .option("--live", "also make one tiny real call through each provider and agent that is set up")
    .option("--yes", "with --live, do not ask before spending")
    .option("--json", "print one array")
    .action(async ({ json, live, yes }: { json?: boolean; live?: boolean; yes?: boolean }) => {
      const results = (await Promise.all(CHECKS.map((check) => check(process.env)))).flat();
      if (!json) print(describe(results));
      const calls = live ? await checkLive(yes ?? false) : [];
      if (json) printJson([...results, ...calls]);
      else if (calls.length > 0) print(rowsOf(calls, "FAILED").join("\n"));
      if (results.some(blocks) || calls.some(({ ok }) => !ok)) process.exitCode ??= 1;
    });
}

async function checkLive(yes: boolean): Promise<CheckResult[]> {
  const { liveCalls, makeCall } = await import("./doctor-live.ts");
  const calls = await liveCalls(await workspaceHere());
  if (calls.length === 0) {
    return [
      { name: "live", ok: false, required: false, detail: "no provider or agent is set up. See pawl models list." },
    ];
  }
  note("\nThese get one real call with a tool round, which may cost:");
  for (const { name, price } of calls) note(`  ${name}: ${price}`);
  if (!yes && canAsk() && !isYes(await askOnce("Go on? [y/n]"))) return [];
  const interrupt = listenForInterrupt();
  return Promise.all(calls.map((call) => makeCall(call, interrupt.signal))).finally(interrupt.dispose);
}

function blocks({ ok, required }: CheckResult): boolean {
  return required && !ok;
}

function rowsOf(results: CheckResult[], failure: string): string[] {
  return table(
    results.map(({ name, ok, required, detail }) => [ok ? "ok" : required ? "MISSING" : failure, name, detail]),
  );
}

function describe(results: CheckResult[]): string {
  const blockers = results.filter(blocks).map(({ name }) => name);
  const conclusion = blockers.length
    ? `Pawl cannot run without: ${blockers.join(", ")}.`
    : "Pawl can run here. A run needs one agent that is ok, or --agent-command; pawl demo needs neither.";
  return [...rowsOf(results, "missing"), "", conclusion].join("\n");
}
