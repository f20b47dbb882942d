// An agent's one turn to make a run's commits fit to send.

import { join } from "node:path";
import { z } from "zod";
import type { Criteria } from "../../core/criteria.ts";
import { clip, count, firstMissing, indent, oneLine } from "../../core/text.ts";
import type { Repository } from "../../platform/repository.ts";
import { readJsonIfValid, writeAtomically } from "../../platform/text-file.ts";
import { foldRepairs, isChangelog, listSeries } from "../../runs/series/commits.ts";
import { isTestFile } from "../../toolchains/file-kinds.ts";
import { type AssistRequest, withAssistant } from "../assist.ts";
import { shortSubject, withTidyMessages } from "./messages.ts";

const polishedSchema = z.object({
  /** The tree and the start that it was given. */
  given: z.string(),
  tip: z.string(),
  title: z.string().optional(),
  summary: z.string().optional(),
});

export type Polished = z.infer<typeof polishedSchema>;

export interface PolishRequest extends Omit<AssistRequest, "role" | "criteria"> {
  name: string;
  criteria: Criteria;
  goal: string;
  /** The tip of the commits, which start at `base`. */
  tip: string;
}

/** Undefined if the turn did not end by itself. One that a killed `finish` has paid for is not taken again. */
export async function polish(request: PolishRequest): Promise<Polished | undefined> {
  const { repository, base, tip, name, report } = request;
  const file = join(request.runDir, "finish.json");
  const given = `${base} ${await repository.treeOf(tip)}`;
  const earlier = readJsonIfValid(file, polishedSchema);
  if (earlier?.given === given && (await repository.resolve(earlier.tip))) return earlier;

  const prompt = await promptFor(request);
  return withAssistant({ ...request, role: "finish", from: tip }, async (assistant) => {
    report.say("An agent is preparing the commits for review.");
    const { text, problem } = await assistant.turn(prompt);
    if (problem) {
      report.warn(`The commits stay as they were, since ${problem}.`);
      return undefined;
    }
    const { commit } = await assistant.snapshot("Tidy up\n");
    const series = await foldRepairs(repository, await listSeries(repository, base, commit));
    const polished = {
      given,
      tip: await withTidyMessages(repository, base, series.at(-1)?.commit ?? commit),
      ...readReply(text),
    };
    await repository.git.run(["update-ref", `refs/pawl-finish/${name}`, polished.tip]);
    writeAtomically(file, JSON.stringify(polished));
    return polished;
  });
}

/** For a turn whose result will not do, so that the next `finish` tries again. */
export function forgetPolish(runDir: string): void {
  writeAtomically(join(runDir, "finish.json"), "");
}

/** A claim of speed or size. Only Pawl's own measurements may make one. */
const FIGURE = /\d\s*(%|percent|×|x\b|times\b|-?fold|[mµun]?s\b|(milli|micro)?seconds?\b|[KMG]i?B\b)|\btwice as\b/i;

export function readReply(text: string): Pick<Polished, "title" | "summary"> {
  const [, title = "", summary = ""] =
    /^[\s\S]*^[ *#]*TITLE\**:\**(.*)\s+^[ *#]*SUMMARY\**:\**([\s\S]*)/m.exec(text) ?? [];
  const sentences = oneLine(summary, 4000).split(/(?<=[.!?])\s+/);
  return {
    title: title.trim() && !FIGURE.test(title) ? shortSubject(title) : undefined,
    summary: oneLine(sentences.filter((sentence) => !FIGURE.test(sentence)).join(" "), 900) || undefined,
  };
}

/** The test files that only got lines at their end, and the changelogs that lost none. */
export async function appendedFiles(repository: Repository, from: string, to: string, changed: string[]) {
  const appended: string[] = [];
  for (const path of changed.filter((each) => isTestFile(each) || isChangelog(each))) {
    const [before, after] = await Promise.all([from, to].map((side) => repository.read(side, path)));
    if (before === undefined || after === undefined) continue;
    const keepsLines = () => firstMissing(before.split("\n"), after.split("\n")) === undefined;
    if (isChangelog(path) ? keepsLines() : after.startsWith(`${before}\n`)) appended.push(path);
  }
  return appended;
}

async function promptFor({ repository, base, tip, goal, criteria }: PolishRequest): Promise<string> {
  const series = await listSeries(repository, base, tip);
  const commits = series.map(
    ({ commit, subject, lines }) => `- ${commit.slice(0, 10)} ${subject} (+${count(lines, "line")})`,
  );
  const { tests, projectChecks = [], sameOutput = [], metrics } = criteria;
  const checks = [
    ...metrics.flatMap(({ holdout, command }) => (holdout ? [] : `- No gain may be lost on \`${command}\`.`)),
    ...(tests ? [`- \`${tests}\` must pass as it did, with your new tests.`] : []),
    ...projectChecks.map((command) => `- \`${command}\` must pass if it did.`),
    ...sameOutput.map((command) => `- \`${command}\` must print the same, your changelog entry aside.`),
  ];
  return `# Make these commits ready for a pull request

Other agents made the commits below, and Pawl has measured that they gain. They are about to be sent to the project's \
maintainers, who have little time, will have to maintain every line, and refuse what they cannot verify. You have one \
turn to make this a pull request that a strict maintainer would merge as it is. Nobody can answer questions.

## What the authors were asked for
${indent(clip(goal.trim(), 4000), "> ")}

## The commits, from ${base.slice(0, 10)} to HEAD
${commits.join("\n")}

## What to do
Read the project's contributing guide, its pull request template, its changelog and \`git log ${base.slice(0, 10)}\`. Then \
read the diff as its maintainer would, and mend what they would object to.

1. Simplify. Remove what is dead, repeated or cleverer than it needs to be, and names, comments or types that are not in \
the project's style. Add a short comment where a reader could not tell why the code is right, or might undo it. Look for \
no further gain.
2. Add tests for each new path that the existing ones do not reach, such as both sides of a new condition, and the edge \
cases at which a shortcut could go wrong. They must pass on the old code too. Add them at the very end of an existing \
test file, or in a new one. Change no line of an existing test, nor any benchmark or setting.
3. If the project keeps a changelog and would list this, add an entry in its style. Change no line that is there.
4. Leave a clean history on top of ${base.slice(0, 10)}, one idea in each commit and its tests with it, in the same order \
where you can. Join commits of which one only prepares or corrects another. Rewrite the messages in the project's style: \
a subject of at most 72 characters, and a body that says why it is faster or better and why behaviour is the same. Give \
no measured figures anywhere: Pawl measures your result, and adds its own.

## How it is checked
If any of this fails, all that you did is thrown away, so run it yourself.
${checks.join("\n")}

End your reply with the pull request's title and summary, without figures, in this form:

TITLE: what gets better, in the project's style and at most 72 characters
SUMMARY: two to four plain sentences for the maintainer: where the cost was, what the change does about it, and why behaviour is the same
`;
}
