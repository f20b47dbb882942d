// What an experiment's agent is told of its turn, besides the brief and the metrics.
import { formatDuration } from "../../core/duration.ts";
import { twoDigits } from "../../core/text.ts";
import { describePrice } from "../../runs/series/pricing.ts";

interface Terms {
  timeoutMs?: number;
  lineCost?: number;
  /** Set where a measurement is too slow or costly for the agent to try much by itself. */
  oneIdea: boolean;
}

const ONE_IDEA = `Try one idea in this turn, and leave it in the working tree. You need not commit. Each measurement is \
expensive, so think before you choose, and do not run the metric to its end yourself.`;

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

export function howToWork({ timeoutMs, lineCost, oneIdea }: Terms): string {
  const time =
    timeoutMs &&
    `You have ${formatDuration(timeoutMs)}. What is in the working tree when that ends is judged as it is.`;
  return ["## How to work", oneIdea ? ONE_IDEA : SERIES, lineCost && priceOfLines(lineCost), time, RULES]
    .filter(Boolean)
    .join("\n\n");
}

function priceOfLines(lineCost: number): string {
  return `Every line that a commit adds or rewrites must earn ${twoDigits(100 * lineCost)}%, and that compounds: \
${describePrice(10, lineCost)}, and ${describePrice(200, lineCost)}. Removed lines, tests and docs are free. A commit that \
gains less is left out. So look for the few lines that matter, and change code in place rather than write it anew or add \
a second path beside it. Do not pack lines or leave out a comment that a reader needs.`;
}
