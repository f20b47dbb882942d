import { LARGE, SMALL } from "../../core/generator.ts";
import { indent, joinParagraphs } from "../../core/text.ts";

export interface GeneratorBrief {
  /** The benchmark's command, and the goal that authors will get. */
  benchmark: string;
  goal: string;
  /** Of the benchmark, if one could be taken. */
  profile?: string;
  folder: string;
  /** What was wrong with the first try. */
  problem?: string;
}

export function generatorPrompt({ benchmark, goal, profile, folder, problem }: GeneratorBrief): string {
  const sections = [
    `# Write a generator of inputs

Other agents are about to make this project faster on one benchmark. What its users need is speed, and the same results, on \
inputs that the benchmark does not have. Write the program that stands in for those users. It runs on the code before and after \
every change, with a seed that nobody has seen. A change is refused if the output differs, if it is slower or needs much more \
memory there, or if its gain shows only on the benchmark. The authors also profile and measure with it, so what it spends its \
time on is what will get faster. Optimize nothing yourself.`,
    `## What they are told\n${indent(goal.trim(), "> ")}`,
    `## The benchmark\n\`${benchmark}\`${profile ? `\n\nWhere its time goes:\n${indent(profile)}` : ""}`,
    `## The inputs
Read the benchmark, the code that it runs, and the project's documentation and test data, to learn what real inputs look like.
- Do the benchmark's kind of work: the same public entry points, mostly with the same options. Use no private names, since the \
authors may change all of those. Most of the time must go to the functions in which the benchmark spends its own.
- Make about nine tenths of the work realistic: what many different users would really pass, with each feature about as common \
as it is in real use, and with the structure, nesting and spread of lengths that real data has. Random characters are not \
realistic, and neither is one template with the blanks filled in, nor every feature in equal shares.
- Make the rest rare but valid cases, where an optimization is most likely to slip: empty and tiny inputs, non-ASCII text, \
boundary values, every feature that the hot code handles, other options and types that the interface accepts, and malformed \
inputs that raise errors. Keep them cheap, so that they do not decide the time.
- No input repeats, within a run or between seeds, and each is a fresh object. Small parts, such as words, keys or numbers, repeat \
as they do in real data: a few often, and most seldom, out of thousands. A cache must gain here just what it would gain for users.
- Add near misses of the benchmark's own inputs, to expose code that recognises them: for each of them, or for a seeded sample \
that always has the costliest, a few copies with one small random edit each, such as one word or number replaced. Keep these under \
a tenth of the time at size ${LARGE}. Take nothing else from the benchmark's data, and read no other file, since files can change.`,
    `## The contract
- It reads the integers \`PAWL_SEED\` (up to 2^31) and \`PAWL_SIZE\` from the environment, each 1 if unset. All randomness comes from \
the seed. Different seeds give different inputs, and about the same amount of work.
- \`PAWL_SIZE\` scales how large each input is, so that code which is quadratic in it shows. At ${SMALL}, inputs are of everyday size. At \
${LARGE} there are as many, and each is about ten times as large, in each way in which real ones grow, such as more items, longer \
items or longer lists within them. If the interface takes nothing that can grow, make ten times as many calls.
- A run takes about 0.3 seconds at size ${SMALL}, and 2 to 3 seconds at size ${LARGE}. If today's code grows faster than that, grow the \
inputs less. Making the inputs and printing take under a fifth of the time, so build them from pools of ready parts. Keep no \
result once it is printed, so that peak memory is the project's and not yours.
- It prints one line for each input: its number, its kind, and the whole result or, if that is long, a fast hash of it. For an \
error it prints the type and message, and goes on. It exits 0 for every seed. The same seed and size always print the same: no \
times, addresses, paths or unordered sets, and no digits of a float that a valid reordering would change.
- It runs the code of the checkout in the current folder, reaching it the way the benchmark does, and never an installed copy.
- It lives in \`${folder}/\`, as text files. Nothing that you change elsewhere is kept. Add no dependency, and use no network. In a \
compiled language, the command builds it optimized, quietly and only when that is needed, reusing what the project's own build has \
made where it can, and then runs it from inside the checkout. Otherwise the command starts the same interpreter as the benchmark does.`,
    `Try it with several seeds at both sizes, and look at a few of its inputs to see that they could be real. Nobody is here to \
answer questions. End your reply with a line of this form, whose command runs from the repository's root and names the folder:

COMMAND: the shell command`,
    problem && `## The first try, which is still in the working tree, will not do\n\n${problem}`,
  ];
  return `${joinParagraphs(sections)}\n`;
}
