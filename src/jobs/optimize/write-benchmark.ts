// For `pawl optimize --goal`: an agent writes the benchmark, which becomes the first commit of the run's branch.

import { basename } from "node:path";
import { PawlError } from "../../core/errors.ts";
import { joinParagraphs, oneLine } from "../../core/text.ts";
import { BENCHMARK_TRAILER, benchmarkCommandOf } from "../../runs/git/trailers.ts";
import { branchOf } from "../../runs/record/records.ts";
import type { Project } from "../../toolchains/detect.ts";
import { BUILD_FILES } from "../../toolchains/file-kinds.ts";
import { type AssistRequest, commandIn, withAssistant } from "../assist.ts";
import { trialCriteria } from "./trial.ts";

const TURNS = 2;

export interface BenchmarkRequest extends Omit<AssistRequest, "role" | "criteria"> {
  goal: string;
  name: string;
  project: Project;
  sandbox?: boolean;
  /** Why the command cannot be measured at that commit, if it cannot. */
  problemWith(command: string, commit: string): Promise<string | undefined>;
}

export interface WrittenBenchmark {
  command: string;
  commit: string;
}

/** One that is on the branch already is not paid for again. */
export async function writeBenchmark(request: BenchmarkRequest): Promise<WrittenBenchmark> {
  const { repository, base, goal, name, report } = request;
  const subject = oneLine(`Add a benchmark: ${goal}`);
  const branch = branchOf(name);
  const tip = await repository.tipOf(branch);
  const earlier = tip && (await benchmarkCommandOf(repository, tip));
  if (earlier && (await repository.describe(tip, "%s")) === subject) {
    return { command: earlier, commit: base };
  }
  if (tip && !(await repository.isAncestor(tip, base))) {
    throw new PawlError(`${branch} is left from an earlier run. Delete that branch, or choose another --name.`);
  }
  report.say("An agent is writing a benchmark for the goal.");
  const { snapshot, command } = await takeTurns(request);
  // An agent that names one of the project's own benchmarks gets an empty commit, which records its choice.
  const message = `${subject}\n\n${BENCHMARK_TRAILER}: ${command}\n`;
  const commit = await repository.commitTree(snapshot, [base], message);
  await repository.git.run(["branch", "--force", "--no-track", branch, commit]);
  return { command, commit };
}

function takeTurns(request: BenchmarkRequest) {
  const { repository, project, base, sandbox, report } = request;
  const criteria = trialCriteria(project, sandbox);
  return withAssistant({ ...request, role: "benchmark", criteria }, async (assistant) => {
    let problem: string | undefined;
    for (let n = 1; n <= TURNS; n++) {
      const reply = await assistant.turn(promptFor(request, problem));
      if (reply.problem) throw new PawlError(`There is no benchmark: ${reply.problem}`);
      const { commit, changed } = await assistant.snapshot("Add a benchmark\n");
      const added = await repository.addedPaths(base, commit);
      // A compiled benchmark has to be declared in a build file.
      const altered = changed.filter((path) => !added.includes(path) && !BUILD_FILES.includes(basename(path)));
      const command = commandIn(reply.text);
      if (!command) problem = 'The reply did not end with a line "COMMAND: …".';
      else if (altered.length > 0) problem = `It changed ${oneLine(altered.join(", "))}, and may only add files.`;
      else problem = await request.problemWith(command, commit);
      if (command && !problem) return { snapshot: commit, command };
      report.warn(`That benchmark will not do. ${problem}`);
    }
    throw new PawlError('The agent wrote no usable benchmark. Write and commit one, then: pawl optimize "COMMAND"');
  });
}

function promptFor({ goal, project }: BenchmarkRequest, problem: string | undefined): string {
  const own = project.benchmarks.slice(0, 10).map((command) => `    ${command}`);
  const facts = [
    project.kind && `The project is ${project.kind}.`,
    project.tests[0] && `Its tests run with \`${project.tests[0]}\`.`,
    own.length > 0 &&
      `It has these benchmarks. If one already measures the goal, change nothing and name it.\n${own.join("\n")}`,
  ];
  const sections = [
    `# Write a benchmark\n\nOther agents will try to reach the goal below. Write the benchmark that will judge them, and optimize nothing yourself.`,
    `## The goal\n\n${goal}`,
    facts.filter(Boolean).join(" "),
    `## What it must be
- One command, run from the repository's root, that does a fixed amount of work in about a second. Pawl times the whole command, so it needs no timer and no warm-up.
- Most of that second is spent in the code that the goal is about, called through its public interface, and not in starting up or making the input.
- Its inputs are realistic and all differ from each other, so that caching a result or special-casing an input gains nothing. Generate them with a fixed seed.
- It prints a checksum of all its results and nothing that varies, such as times. Pawl rejects any later change that alters this output.
- It lives in new files, in a folder called bench or benchmarks. Change no existing file, except to declare it in a build file (${BUILD_FILES.join(", ")}). Add no dependency, and use no network.

Run it to see that it works. Nobody is here to answer questions. End your reply with a line of this form:

COMMAND: the shell command`,
    problem && `## Your first try, which is still in the working tree, will not do\n\n${problem}`,
  ];
  return `${joinParagraphs(sections)}\n`;
}
