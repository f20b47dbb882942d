// What an experiment's agent is told of its turn, besides the brief and the metrics.

import type { Criteria } from "../../core/criteria.ts";
import { formatDuration } from "../../core/duration.ts";
import { LARGE, SMALL } from "../../core/generator.ts";
import { joinParagraphs, twoDigits } from "../../core/text.ts";
import { describePrice } from "../../runs/series/pricing.ts";

interface Terms {
  timeoutMs?: number;
  /** Set where a measurement is too slow or costly for the agent to try much by itself. */
  oneIdea: boolean;
}

/** What authors aim at, in multiples of a line's price. At the price itself, they end with a long tail of tiny commits. */
const AIM = 2.5;

const ONE_IDEA = `Try one idea in this turn, and leave it in the working tree. You need not commit. Each measurement is \
expensive, and Pawl's is the experiment: it tells the next agent how your idea did. So choose by reading and thinking, and \
run only enough to see that your change starts. Run no trials or sweeps of your own, not even shortened ones.`;

const SERIES = `Get all the gain that there is, in this turn. Find where the most is to be had, change that, measure, commit, \
and go on with the next idea, until none that is left pays. Do not stop at the first success, and leave nothing for later: \
the next agent has to learn the code all over again. Each gain changes the picture, so look again before you decide that \
you are done.

Commit each idea by itself, with \`git commit\`, as soon as it works. Pawl measures what each commit adds, and keeps those \
that gain and pass the checks. One that does not costs only itself, and you get a chance to mend one that a check stops. So \
try the bold idea too. Keep commits independent where you can, and undo what did not work before you go on. To correct an \
earlier commit, use \`git commit --fixup COMMIT\`. Write each message in the style of the project's log, with a subject of \
at most 72 characters, and a body that says why the change gains and why behaviour stays the same.`;

const RULES = `- Nobody is here to answer questions. Decide for yourself.
- Pawl measures your commits in a clean checkout and decides. Your own measurements do not count, and files that git \
ignores do not reach that checkout. Keep scratch files outside the working tree.
- Make real improvements. Do not special-case a metric's inputs or weaken what it checks. Changing a random seed gains \
nothing: Pawl measures noisy metrics repeatedly, with fresh seeds.
- End with a one-line summary of what you changed. It goes into the journal that later attempts read.`;

const TOOLS = `Your checkout is set up and built. These commands are on your PATH, and need no arguments:

    pawl-profile [COMMAND]   where the working tree spends its time: functions, lines, native code, start-up
    pawl-compare [REV]       what the working tree gains over HEAD, and whether that pays for its lines
    pawl-check               the checks above, all but the review, on your work so far

A single run is too noisy to show a small gain, so trust \`pawl-compare\` over your own timings. Run \`pawl-check\` after a \
risky commit, and before you end.`;

const REVIEW = `- A reviewer reads each commit as a strict maintainer would, and tries inputs that no test has. It rejects any \
change of behaviour: for empty, huge, non-ASCII or malformed input, unusual types, error messages, subclasses, hooks, or state \
that callers change later. It also rejects a public name that is gone, a cache without a bound or one that helps only because \
the benchmark repeats itself, patching the standard library or a dependency, changing settings of the whole process, generated \
or unsafe code where the project has none, and a second copy of logic for little gain. It passes a difference that only a \
caller built to expose it would meet, so spend no lines on guarding against one.`;

export function checksToFace({ tests, sameOutput = [], projectChecks = [], review, checkout }: Criteria): string {
  const checks = [
    tests &&
      `- Every test that \`${tests}\` passes now must still be reported as passed. A skipped, deselected, deleted or renamed test is not.`,
    ...projectChecks.map((command) => `- \`${command}\` must pass, if it does now.`),
    ...sameOutput.map((command) => `- The exit code and stdout of \`${command}\` must stay exactly the same.`),
    review && REVIEW,
  ].filter(Boolean);
  const folders = Object.keys(checkout.generators ?? {});
  const generator = sameOutput.find((command) => folders.some((folder) => command.includes(folder)));
  const list = checks.length > 0 && `It must also pass these checks:\n${checks.join("\n")}`;
  return joinParagraphs([list, generator && aboutGenerator(generator)]);
}

function aboutGenerator(command: string): string {
  return `The benchmark is only one sample. What counts is the gain for users, on inputs that you have not seen, and \
\`${command}\` stands in for those: it makes realistic inputs from the numbers in PAWL_SEED and PAWL_SIZE. Pawl runs it with a \
fresh seed at sizes ${SMALL} and ${LARGE}, and rejects a commit that changes its output, is slower there, or needs much more \
memory. A commit may pay for its lines there too. So profile both, go first for what costs time in both, and then for what \
only the generator shows, such as code that is quadratic in the size. Weigh each idea by its gain on generated inputs. What \
gains much less there than on the benchmark is a quirk of that one sample, and is worth a line or two at most.`;
}

export function howToWork({ lineCost, slots }: Criteria, { timeoutMs, oneIdea }: Terms): string {
  const time =
    timeoutMs &&
    `You have ${formatDuration(timeoutMs)}. What is in the working tree when that ends is judged as it is.`;
  const devices =
    slots &&
    `${Object.keys(slots[0] ?? {}).join(" and ")} is empty for you, since measurements are under way on those devices. Leave it so.`;
  const parts = [
    oneIdea ? ONE_IDEA : SERIES,
    devices,
    lineCost && priceOfLines(lineCost),
    !oneIdea && TOOLS,
    time,
    RULES,
  ];
  return joinParagraphs(["## How to work", ...parts]);
}

function priceOfLines(lineCost: number): string {
  return `Every line that a commit adds or rewrites must earn ${twoDigits(100 * lineCost)}%, and that compounds: \
${describePrice(10, lineCost)}, and ${describePrice(200, lineCost)}. Removed lines, tests and docs are free. A commit that \
gains less is left out.

That is the least that Pawl accepts, and far from what you should aim at. Your work goes to maintainers, who read every line \
of the diff, removed ones too, and who merge fifty lines where they would turn down two hundred. Nearly all of a gain lies in \
a few lines, so find the smallest form of each idea:
- Change the one expression, call, pattern or data structure that costs, and leave the function around it as it is.
- Make the slow thing itself fast, or do it less often, at the one place that all its callers pass through. A second path \
beside it, with the guards that keep it safe, is the last resort.
- Apply a trick where it gains most, and not everywhere that it would fit.

Before you end, read your whole diff with \`git diff --stat\` beside it, and rewrite your commits: shrink each, and take out \
every part that earns less than ${twoDigits(100 * AIM * lineCost)}% for each line that it adds or removes. Do not pack lines, or \
leave out a comment that a reader needs.`;
}
