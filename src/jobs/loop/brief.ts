import { existsSync } from "node:fs";
import { UsageError } from "../../core/errors.ts";
import { clip, indent, joinParagraphs, oneLine } from "../../core/text.ts";
import { type CheckResult, describeCheck } from "../../core/verdict.ts";
import { readTextIfIntact, readTextIfPresent } from "../../platform/text-file.ts";
import type { BriefContext } from "../../runs/job.ts";
import { describeProgress, type PlanStatus } from "./plan.ts";

export const SCRATCHPAD = ".agent";

const RULES = `- You are one of a series of agents on this task, each starting afresh. Nobody is here to answer questions.
- \`${SCRATCHPAD}/\` is your scratchpad. It reaches the next iteration whatever becomes of your other changes.
- Whatever you leave in the working tree counts, committed or not. Notes and empty commits alone are no progress.
- Each iteration pays for reading the project afresh, so do as much as you can finish well in this one. Run the commands below yourself before you stop.
- End with a one-line summary of what you changed. It goes into the journal that later iterations read. If you could not finish, start that line with \`UNFINISHED:\` and say what is left. Your work is kept all the same, if it is sound.`;

export type LoopCommands = Partial<Record<"check" | "until" | "tests" | "reference" | "sameOutput", string>>;

export function readPrompt(file: string): string {
  const text = readTextIfPresent(file)?.trim();
  if (text === undefined)
    throw new UsageError(`${file} does not exist. Write the task there, or start with: pawl loop init`);
  if (!text) throw new UsageError(`${file} is empty. Write the task there.`);
  return text;
}

/** Reads the prompt afresh at each call, since users steer a running loop by editing it. */
export function promptReader(file: string, withoutFile?: string): () => string {
  let last = withoutFile && !existsSync(file) ? withoutFile : readPrompt(file);
  return () => {
    last = readTextIfIntact(file)?.trim() || last;
    return last;
  };
}

export function loopBrief(
  task: string,
  commands: LoopCommands,
  context: BriefContext,
  { gaps, awaitsAgent }: { gaps: string[]; awaitsAgent: boolean },
  plan?: PlanStatus,
): string {
  const { check, until, tests, reference, sameOutput } = commands;
  const { n, checks = [], item } = context;
  const resultOf = (name: CheckResult["name"]) => checks.find((result) => result.name === name);
  const shown = (output: string, limit: number) => (output ? `:\n${indent(clip(output, limit, 0.6))}` : ".");
  const now = (name: CheckResult["name"]) => {
    const failure = resultOf(name)?.failure;
    return failure ? `It fails now${shown(failure.output, 1600)}` : "It passes now.";
  };
  const tested = resultOf("tests");
  const matched = resultOf("same-output");
  const itemFailure = resultOf("item")?.failure;
  return joinParagraphs([
    task,
    item &&
      plan &&
      `## Your item of the plan\n\nDo this one item, whole. Pawl marks it done, so leave the plan's file alone.\n\n${item.text}`,
    item && plan && describePlan(plan, item.key),
    gaps.length > 0 &&
      `## What is still missing\n\nA reviewer held the result against the whole task, and found these gaps. Close them all. Mend the cause of each, look for others of its kind, and add tests. Then it is audited again.\n\n${gaps.map((gap) => `- ${gap}`).join("\n")}`,
    `## How iteration ${n} is judged\n\n${RULES}`,
    item?.check &&
      `The item is done when \`${item.check}\` passes on a clean checkout.${itemFailure?.reason.includes(item.check) ? ` ${now("item")}` : ""}`,
    check &&
      `Your work is set aside if it turns \`${check}\` from passing to failing, on a clean checkout. ${now("check")}`,
    tests &&
      `Your work is set aside if a test of \`${tests}\` that passes now no longer does. The task is done only when all pass. You may mend tests that earlier iterations wrote.`,
    tests && tested && `Now ${describeCheck(tested)}${shown(tested.failure?.output ?? "", 4000)}`,
    until && `The task is done when \`${until}\` passes on a clean checkout, and not when you say so. ${now("until")}`,
    reference &&
      `The task is done only when \`${sameOutput}\` prints what \`${reference}\` prints on the starting commit, for any number in PAWL_SEED. Each iteration is tried on fresh seeds, and is set aside if clearly fewer lines match than before. So follow the original's logic, also where these inputs do not reach, and never call the original or special-case an input. Compare on many seeds yourself.`,
    matched && `Now ${describeCheck(matched)}${shown(matched.failure?.output ?? "", 5000)}`,
    awaitsAgent &&
      "These commands pass, but that does not show that the task is done, since no test of the user's was waiting for it. Go through the task point by point, and do all that is missing. If nothing is, change nothing: that ends the run.",
  ]);
}

function describePlan(plan: PlanStatus, current: string): string {
  const later = plan.items.filter((item) => item.key !== current && !plan.done.includes(item));
  const titles = later.slice(0, 10).map(({ title }) => `- ${oneLine(title, 100)}`);
  return [
    `The plan has ${describeProgress(plan)}.${later.length > 0 ? " Leave these to other iterations:" : ""}`,
    ...titles,
  ].join("\n");
}
