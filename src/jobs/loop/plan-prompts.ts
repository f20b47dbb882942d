// What an agent is told when it drafts a plan, or splits an item of one.

import { formatDuration } from "../../core/duration.ts";
import type { PlanItem } from "../../core/judge.ts";
import { clip, indent, joinParagraphs } from "../../core/text.ts";

const quoted = (text: string) => indent(clip(text.trim(), 100_000), "> ");

const CHECKS = `A check is one shell command, which runs from the repository's root in a clean checkout of what is committed. \
The item is done when it exits with 0. It must fail now, and pass only once the item's behaviour is really there: run the \
code and examine its results, since a check that a file exists proves nothing. It should still pass when all items are done. \
Pawl runs each check now, and sends back one that passes already.`;

function withProblems(problems: string[], file: string): string | false {
  return (
    problems.length > 0 &&
    `## What was wrong with your draft\nYour files are still here. Mend this in ${file} or beside it, and give your whole answer again.\n${problems.map((problem) => `- ${problem}`).join("\n")}`
  );
}

export interface DraftTerms {
  task: string;
  /** Where it writes the plan, and the scripts that go with it. */
  file: string;
  folder: string;
  turnMs: number;
  setup?: string;
}

export function draftPrompt({ task, file, folder, turnMs, setup }: DraftTerms, problems: string[]): string {
  return joinParagraphs([
    `# Draft a plan

Agents will carry out the task below with nobody watching. Each is a fresh one, as able as you are, that gets the task and \
one item of your plan, and has up to ${formatDuration(turnMs)}. Study this checkout, then write the plan to ${file}. Do not do the \
task itself: only ${file} and the text files in ${folder}/ are kept. Nobody can answer questions.`,
    `## The task\n${quoted(task)}`,
    `## The plan
Write few, large items. Each turn pays for reading the project afresh, and a strong agent writes and debugs 1,000 to 2,000 \
lines in one. So make an item as much as you could finish well in one turn, tests included. A small task is one item, and a \
library of a few thousand lines is two to four. Setting up, types, tests, docs and a final review are never items of their \
own: they belong to the item that needs them. Order the items so that each builds on the earlier ones and leaves something \
that runs. Together they cover the whole task.

    # The plan's title

    What every agent must know, in a few lines: the layout, the public interface, how to build and test, and the traps that you saw.

    - [ ] What the first item delivers
      Which files and behaviour it covers, and what is easy to get wrong. No boxes inside an item.
      Check: \`a command\`

${CHECKS} Tests that an item's agent writes make a weak check. Where you can, write the check's script yourself, in \
${folder}/. Every checkout gets that folder, and no agent can change it, so a slip in it cannot be mended later: keep \
scripts simple, try them, and have them print what failed.`,
    `## If the task is a port or a rewrite
Write two drivers in ${folder}/. One runs the original, always on today's commit, and one runs the new code. Both get the \
same fresh integer in PAWL_SEED, and the run is done only when they print the same for many seeds. What they never reach \
is never compared, so the result will be as good as your inputs. Spend most of your turn on them.
- Write one generator that prints a case per line, as JSON, from PAWL_SEED alone, and pipe it into two thin drivers. \
Never depend on two languages' random numbers agreeing.
- Reach every public function and option, and every branch of the original: measure that with a coverage tool if you can. \
Mix cases that are built from the grammar, cases from the original's own tests, and random mutations and splices of both. \
Include empty, long, deeply nested and malformed input.
- Aim at where the languages differ: characters outside the BMP, Unicode white space, digits and letter case, line endings, \
regular expressions, large integers, rounding and the printing of numbers, ordering, and keys such as "__proto__".
- Each driver prints exactly one line for each case: its number, the start of its input, and the result or the kind of error. \
Catch errors case by case, and exit with 0. Print both in one form, since JSON libraries differ in spaces, escapes, key \
order and floats. Leave out only what the task does not ask to be the same.
- A seed should give one or two thousand cases, in a few seconds.
- The second driver uses only the new code's public interface, which your plan must therefore fix exactly: paths, names, \
arguments, results and errors. Its command builds the code first, if that is needed, with the build's output on stderr. \
Try it against a throwaway stub.
- The best check for an item is then a script that compares both drivers on the cases which that item covers.`,
    withProblems(problems, file),
    `## Your answer
End your reply with those of these lines that apply, each with one shell command that runs from the repository's root:
REFERENCE: prints the original's results
SAME-OUTPUT: prints the new code's results${
      setup
        ? `\n\nEach checkout is set up by \`${setup}\`.`
        : `
SETUP: installs the packages that the work will need

Clean checkouts have only what is committed, and the untracked packages that this one came with. Give SETUP only if the work \
needs more. It runs again when a manifest changes, and must succeed both on today's commit and later, as in \
\`test ! -f MANIFEST || INSTALL\`.`
    }`,
  ]);
}

export function splitPrompt(task: string, item: PlanItem, tries: string[], file: string, problems: string[]): string {
  return joinParagraphs([
    `# Split an item that has stalled

Agents that work unattended have failed several times at one item of a plan. The current folder has all that was kept so \
far. Find out what stands in their way, and split what is left of the item into two to four parts, each of which a fresh \
agent can surely finish in one turn. Do not do the work itself: nothing that you change here is kept.`,
    `## The task\n${quoted(task)}`,
    `## The item\n${quoted(item.text)}`,
    `## The tries, oldest first\n${tries.map(quoted).join("\n\n")}`,
    `## The parts
Write them to ${file}, in the order in which to do them. Together they cover all of the item${item.check ? ", whose own check is added to the last" : ""}.

    - [ ] What the first part delivers
      What it covers, and how to get past what stopped the others.
      Check: \`a command\`

${CHECKS}`,
    withProblems(problems, file),
  ]);
}
