// What a loop's commands execute. Unlike a metric, they often run the very program that is to be written.
import { posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import type { Repository } from "../../platform/repository.ts";
import { executedBy, type Mention, type SimpleCommand, scriptCallOf } from "../../shell/referenced-paths.ts";
import { packageScripts, TOOLCHAINS } from "../../toolchains/all.ts";
import { isTestFile, toolchainOf } from "../../toolchains/file-kinds.ts";
import { OTHER_RUNNERS } from "../../toolchains/others.ts";
import { isCode, MAKEFILE, shellCodeOf } from "./indirect-sources.ts";
import { type MetricSources, metricSources } from "./metric-sources.ts";

export interface TaskCommand {
  /** "--until" */
  owner: string;
  command: string;
  /** Set if its output is what counts, as under `--same-output`. */
  isDriver?: boolean;
  /** Set on the commands inside a script. */
  isInner?: boolean;
}

export interface TaskSources extends MetricSources<TaskCommand> {
  /** The scripts that decide, with the paths that would take their place. */
  scripts: { path: string; paths: string[]; owner: string }[];
  /** Files that are executed, and may be the work as well as a judge of it. */
  doubtful: { path: string; owner: string }[];
  /** The test runners that are called, each with a test of whether a file could be one of its tests. */
  runners: ((path: string) => boolean)[];
  runsTests: boolean;
  /** Whether a script that would decide is not there, so that it is the run's to write. */
  lacksScript: boolean;
}

const JUDGE =
  /(^|[/._-])(tests?|specs?|check\w*|verif\w+|validate|lint|assert\w*|ci|smoke|accept\w*|e2e|compare|grade|score|eval|harness|drivers?|done|fuzz\w*)([/._-]|$)/i;
const PROGRAM_FOLDER = /(^|\/)(src|lib|app|cmd|pkg|internal)\//;
const PROGRAM_NAME = /(^|\/)(bin\/[^/]+|_*(main|index|app|cli|server)_*(\.\w+)?)$/;
const TEST_PATH = /\b(tests?|specs?)[/"']|[._]test\.|\btest_\*/;
const MOST_DEPTH = 4;

export async function taskSources(given: TaskCommand[], repository: Repository, commit: string): Promise<TaskSources> {
  const commands = [...given];
  const texts = new Map<string, string>();
  const scripts = new Map<string, TaskSources["scripts"][number]>();
  const doubtful = new Map<string, string>();
  let lacksScript = false;

  for (let depth = 1; ; depth++) {
    const sources = await metricSources(commands, repository, commit);
    const { committed, calls, manifests } = sources;
    const isScript = (path: string) => committed.has(path) && (isCode(path) || !posix.extname(path));
    const known = commands.length;
    for (const call of calls) {
      const executed = executedBy(call, isScript);
      const path = executed?.paths.find((other) => committed.has(other));
      const { owner, isInner } = call.metric;
      const [first = ""] = executed?.paths ?? [];
      if (!path && !isInner) lacksScript ||= MAKEFILE.test(first) || (executed?.role === "program" && isJudge(first));
      if (!executed || !path || scripts.has(path)) continue;
      const text = texts.get(path) ?? (await repository.read(commit, path))?.slice(0, 200_000) ?? "";
      texts.set(path, text);
      const code = shellCodeOf(path, text);
      if (!decides(call, executed, path, text, code !== undefined)) {
        if (!isProgram(path)) doubtful.set(path, owner);
        continue;
      }
      scripts.set(path, { path, paths: executed.paths, owner });
      for (const dir of code ? new Set([call.dir, posix.dirname(path)]) : [])
        commands.push({ ...call.metric, command: `cd ${shellQuote(dir)}\n${code}`, isInner: true });
    }
    if (commands.length > known && depth < MOST_DEPTH) continue;

    const isWritten = ({ manifest, script }: { manifest: string; script: string }) =>
      packageScripts.isWritten(manifests.get(manifest)?.get(script));
    const scriptCalls = sources.scriptCalls.filter(isWritten);
    const lines = calls.filter((call) => !scriptCallOf(call)).map(({ words }) => words.join(" "));
    const runners = [
      ...TOOLCHAINS.filter(({ testRunner }) => lines.some((line) => testRunner?.command.test(line))).map(
        (toolchain) => (path: string) => toolchainOf(path) === toolchain,
      ),
      ...(lines.some((line) => OTHER_RUNNERS.test(line)) ? [() => true] : []),
    ];
    const runsTests =
      runners.length > 0 ||
      scriptCalls.some(({ script }) => /^test/.test(script)) ||
      // A loop over files runs what no word names.
      given.some(({ command }) => /\b(for|xargs|find)\b/.test(command) && namesTests(command)) ||
      [...scripts.keys()].some((path) => isTestFile(path) || namesTests(texts.get(path) ?? ""));
    return {
      ...{ ...sources, scriptCalls, runners, runsTests, scripts: [...scripts.values()] },
      doubtful: [...doubtful].flatMap(([path, owner]) => (scripts.has(path) ? [] : { path, owner })),
      lacksScript:
        lacksScript || sources.scriptCalls.some((call) => !isWritten(call) && /^test|check|verify/.test(call.script)),
    };
  }
}

const namesTests = (text: string) =>
  TEST_PATH.test(text) || TOOLCHAINS.some(({ testRunner }) => testRunner?.command.test(text));
const isProgram = (path: string) => PROGRAM_FOLDER.test(path) || PROGRAM_NAME.test(path);
const isJudge = (path: string) => isTestFile(path) || (JUDGE.test(path) && !PROGRAM_FOLDER.test(path));

/** Whether an executed file judges the work, and is not the work itself. In doubt, what a command names itself does. */
function decides(
  { metric, isRead, isFed }: SimpleCommand & { metric: TaskCommand },
  { role }: Mention,
  path: string,
  text: string,
  isShell: boolean,
): boolean {
  if (MAKEFILE.test(path) || isJudge(path) || (metric.isDriver && text.includes("PAWL_SEED"))) return true;
  if (isProgram(path) || role === "module") return false;
  if (metric.isDriver) return !isFed && (isRead === true || !metric.isInner);
  return !isRead && (isShell || !metric.isInner);
}

/** Whether a command's passing rests on the user's own scripts and tests, which are those of `commit`. */
export async function restsOnUsersFiles(command: string, repository: Repository, commit: string): Promise<boolean> {
  const { lacksScript, runners, committed } = await taskSources([{ owner: "", command }], repository, commit);
  const tests = [...committed].filter(isTestFile);
  return !lacksScript && (runners.length === 0 || runners.some((isOwn) => tests.some(isOwn)));
}
