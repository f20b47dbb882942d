import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import { DEFAULT_AGENT } from "../../agents/registry.ts";
import { UsageError } from "../../core/errors.ts";
import { shellQuote } from "../../core/text.ts";
import { planDirectory } from "../../jobs/experiment/discovery.ts";
import { docText, testGlobs } from "../../jobs/experiment/write-doc.ts";
import { writeWithFolders } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { packageScripts } from "../../toolchains/all.ts";
import { scoringOf } from "../../toolchains/benchmark-tools.ts";
import { detectProject } from "../../toolchains/detect.ts";
import { workspaceHere } from "../here.ts";
import { note, print } from "../print.ts";
import { fromHere } from "./pick-doc.ts";

export function define(command: Command): void {
  command.argument("[name]", "the experiment's name, or a path", "experiment").action(async (name: string) => {
    const workspace = await workspaceHere();
    const path = /\.md$/i.test(name) ? name : `${name}.md`;
    const file = path.includes("/") ? resolve(path) : join(planDirectory(workspace), path);
    if (existsSync(file)) {
      throw new UsageError(`${fromHere(file)} already exists. Edit it, or choose a name: pawl experiment init NAME`);
    }
    const doc = await starterDoc(workspace);
    writeWithFolders(file, doc, { flag: "wx" });
    print(`Wrote ${fromHere(file)}`);
    note(`Read it and write its brief, then try it: pawl experiment validate --measure ${shellQuote(fromHere(file))}`);
  });
}

const BRIEF = `# Make it faster

Replace this with the brief for the agent: what to improve, what has been tried, and what must stay as it is.`;

/** Unlike `pawl optimize`, it runs nothing, and so takes the likeliest of each command. */
async function starterDoc({ repository }: Workspace): Promise<string> {
  const detect = (command?: string) => repository && detectProject(repository, process.cwd(), command);
  const { benchmarks = [], kind, exampleBenchmark = "./bench.sh" } = (await detect()) ?? {};
  const [benchmark = exampleBenchmark, ...others] = benchmarks;
  const project = (await detect(benchmark)) ?? { files: [], tests: [], benchmarks, link: [] };
  const scripts = packageScripts.parseScripts(repository && (await repository.read("HEAD", packageScripts.MANIFEST)));
  const own = [...scripts.keys()].find((name) => /^metric:(?!test)./.test(name));
  const notes = [
    ...(kind ? [`The project is ${kind}.`] : []),
    ...(own || benchmarks.length > 0
      ? []
      : ["It has no benchmark yet: write and commit the script below, or name another command."]),
    ...others.slice(0, 5).map((other) => `Another of its benchmarks: ${other}`),
    'For a script that prints its own score as its last line, put "direction: minimize" or maximize in the place of "measure".',
  ];
  return docText({
    ...{ project, notes, agents: [DEFAULT_AGENT], review: true, brief: BRIEF },
    metric: own
      ? { name: own.slice("metric:".length), script: packageScripts.commandFor(own), direction: "minimize" }
      : scoringOf(project.command ?? benchmark, { root: repository?.root }),
    tests: project.tests[0],
    protect: testGlobs(project.files),
  });
}
