// An agent drafts a plan, or the parts of an item, and Pawl tries what it wrote before anything relies on it.

import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Checkout } from "../../checkouts/checkout.ts";
import { failureOf } from "../../checkouts/executor.ts";
import { generatorFolders, readGenerators, writeGenerator } from "../../checkouts/generators.ts";
import { withTrialCheckout } from "../../checkouts/temporary.ts";
import type { CheckoutConfig } from "../../core/criteria.ts";
import { messageOf, PawlError, UsageError } from "../../core/errors.ts";
import type { PlanItem } from "../../core/judge.ts";
import { RunStopped } from "../../core/stop.ts";
import { clip, oneLine } from "../../core/text.ts";
import { quoted } from "../../gates/behaviour.ts";
import { referenceRuns, tryReference } from "../../gates/reference.ts";
import { readTextIfPresent, writeWithFolders } from "../../platform/text-file.ts";
import { DEFAULT_LIMITS } from "../../runs/stop-rules.ts";
import { type Assistant, type AssistRequest, commandIn, withAssistant } from "../assist.ts";
import { parsePlan } from "./plan-file.ts";
import type { ListedItem } from "./plan-item.ts";
import { draftPrompt, splitPrompt } from "./plan-prompts.ts";
import type { Part } from "./record.ts";

const TURNS = 3;
const MOST_PARTS = 6;

export interface DraftRequest extends Omit<AssistRequest, "role"> {
  task: string;
  /** For one run of a check or a driver. */
  timeoutMs: number;
}

interface Commands {
  setup?: string;
  reference?: string;
  sameOutput?: string;
}

interface Draft {
  text: string;
  items: ListedItem[];
  commands: Commands;
  scripts: CheckoutConfig["generators"];
  /** The items whose checks pass already. */
  vacuous: ListedItem[];
  /** Why the drivers cannot be used. */
  driverProblem?: string;
}

/** Writes the plan to `file`, and its scripts into the user's tree. Gives the commands that its run needs. */
export async function draftPlan(request: DraftRequest, name: string, file: string) {
  const { repository, report, criteria, task } = request;
  const folder = generatorFolders(repository.root, name).next;
  const turnMs = request.limits.agentTimeout ?? DEFAULT_LIMITS.agentTimeoutMs;
  const terms = { task, file: "plan.md", folder, turnMs, setup: criteria.checkout.setup };
  const draft = await negotiate(request, terms.file, folder, (problems) => draftPrompt(terms, problems));
  if (typeof draft === "string") throw new PawlError(`No plan was written: ${draft}`);

  for (const { title } of draft.vacuous)
    report.warn(`"${oneLine(title, 80)}" has no check, since its own passed already.`);
  if (draft.driverProblem) report.warn(`The drivers are left out. ${draft.driverProblem}`);
  const dropped = new Set(draft.vacuous.flatMap(({ checkLines = [] }) => checkLines));
  const lines = draft.text.split("\n").flatMap((line, index) => {
    if (!dropped.has(index)) return line;
    // A check may stand on its item's own line.
    return /^\s*\S+ \[.\]/.test(line) ? line.replace(/`[^`]*`/g, "") : [];
  });
  for (const [path, files] of Object.entries(draft.scripts ?? {}))
    if (path === folder) writeGenerator(join(repository.root, path), files);
  writeWithFolders(file, `${lines.join("\n").trim()}\n`, { flag: "wx" });
  const commands = draft.driverProblem ? { setup: draft.commands.setup } : draft.commands;
  return { items: draft.items.length, commands, folder: draft.scripts?.[folder] && folder };
}

/** Empty if the agent gave no parts that will do. */
export async function splitItem(request: DraftRequest, item: PlanItem, tries: string[]): Promise<Part[]> {
  const file = "parts.md";
  const draft = await negotiate(request, file, undefined, (problems) =>
    splitPrompt(request.task, item, tries, file, problems),
  );
  if (typeof draft !== "string" && draft.items.length <= MOST_PARTS)
    return draft.items.map((part) => ({
      title: part.title,
      text: part.text,
      check: draft.vacuous.includes(part) ? undefined : part.check,
    }));
  request.report.warn(
    `The item was not split: ${typeof draft === "string" ? draft : `it got over ${MOST_PARTS} parts.`}`,
  );
  return [];
}

/** The last draft that could be read, or why there is none. Only one with a `folder` may bring scripts and commands. */
function negotiate(
  request: DraftRequest,
  file: string,
  folder: string | undefined,
  prompt: (problems: string[]) => string,
) {
  return withAssistant({ ...request, role: "plan" }, async (assistant): Promise<Draft | string> => {
    let [problems, draft]: [string[], Draft | undefined] = [[], undefined];
    let commands: Commands = {};
    rmSync(join(assistant.dir, file), { force: true });
    for (let n = 1; n <= TURNS; n++) {
      const reply = await assistant.turn(`${prompt(problems)}\n`);
      if (reply.problem) return draft ?? reply.problem;
      if (folder) commands = commandsIn(reply.text, commands);
      try {
        draft = await tryDraft(request, readDraft(assistant, file, folder, reply.text, commands));
        problems = [
          ...draft.vacuous.map(
            ({ title, check = "" }) =>
              `The check of "${oneLine(title, 80)}" passes already, before any work is done: ${quoted(check)}`,
          ),
          ...(draft.driverProblem ? [draft.driverProblem] : []),
        ];
      } catch (error) {
        if (!(error instanceof UsageError)) throw error;
        problems = [messageOf(error)];
      }
      if (problems.length === 0) break;
      if (n < TURNS)
        request.report.say(
          `The draft goes back:\n${problems.map((problem) => `  ${oneLine(problem, 400)}`).join("\n")}`,
        );
    }
    return draft ?? problems.join(" ");
  });
}

/** A later reply need not repeat what it does not change. */
function commandsIn(reply: string, earlier: Commands): Commands {
  const given = (label: string, before?: string) => {
    const command = commandIn(reply, label) ?? before;
    return command && !/^\W*(none|n\/a|not needed)\b/i.test(command) ? command : undefined;
  };
  return {
    setup: given("SETUP", earlier.setup),
    reference: given("REFERENCE", earlier.reference),
    sameOutput: given("SAME[-_ ]OUTPUT", earlier.sameOutput),
  };
}

/** An agent that writes no file may have put the plan in its reply. */
function readDraft(
  { dir }: Assistant,
  file: string,
  folder: string | undefined,
  reply: string,
  commands: Commands,
): Draft {
  const written = readTextIfPresent(join(dir, file));
  if (written === undefined && !reply.includes("[ ]")) throw new UsageError(`${file} was not written.`);
  const text = written ?? /^```\w*\n([\s\S]*?\[ \][\s\S]*?)^```$/m.exec(reply)?.[1] ?? reply;
  const items = parsePlan(file, text);
  const scripts = folder ? readGenerators(dir, [folder]) : undefined;
  return { text, items, commands, scripts, vacuous: [] };
}

/** In a clean checkout, with only the draft's scripts added. */
function tryDraft(request: DraftRequest, draft: Draft): Promise<Draft> {
  const { criteria, base, report, signal, timeoutMs } = request;
  const { reference, sameOutput } = draft.commands;
  const setup = criteria.checkout.setup ?? draft.commands.setup;
  const checkout = { ...criteria.checkout, setup, generators: { ...criteria.checkout.generators, ...draft.scripts } };

  async function driverProblem(trial: Checkout): Promise<string | undefined> {
    if (!reference || !sameOutput)
      return reference || sameOutput ? "Give both REFERENCE and SAME-OUTPUT, or neither." : undefined;
    const runs = referenceRuns({ gateCheckout: trial, report, signal, random: Math.random }, timeoutMs);
    try {
      return (await tryReference(runs, reference, base, trial))
        ? undefined
        : "The reference prints the same whatever PAWL_SEED is.";
    } catch (error) {
      if (!(error instanceof RunStopped) || signal.aborted) throw error;
      return error.message;
    }
  }

  return withTrialCheckout(request, { ...criteria, checkout }, async (trial) => {
    const vacuous: ListedItem[] = [];
    async function prepare() {
      trial.invalidate();
      const failure = await trial.prepare(base, signal);
      if (failure) throw new UsageError(`On today's commit, ${failure.reason}: ${clip(failure.output, 1500)}`);
    }
    await prepare();
    for (const item of draft.items.filter(({ ticked }) => !ticked)) {
      if (!item.check) continue;
      report.activity(`trying ${quoted(item.check)}`);
      if (!failureOf("it", await trial.run(item.check, { signal, timeoutMs }))) vacuous.push(item);
      await prepare();
    }
    return { ...draft, commands: { ...draft.commands, setup }, vacuous, driverProblem: await driverProblem(trial) };
  });
}
