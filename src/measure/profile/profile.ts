import { realpathSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { MeasuringCheckout } from "../../checkouts/checkout.ts";
import { withServer } from "../../checkouts/service.ts";
import { messageOf } from "../../core/errors.ts";
import { memoize } from "../../core/memoize.ts";
import type { Metric, Service } from "../../core/metric.ts";
import type { Reporter } from "../../core/reporter.ts";
import { oneLine, wholeCharacters } from "../../core/text.ts";
import { gitAt } from "../../platform/git.ts";
import { type Env, isInside, leadsInside, privateDir, withTempDir } from "../../platform/paths.ts";
import { describeExit } from "../../platform/process.ts";
import { serialQueue } from "../../platform/serial-queue.ts";
import { textOrEmpty } from "../../platform/text-file.ts";
import { TOOLCHAINS } from "../../toolchains/all.ts";
import { profilersFor } from "../../toolchains/detect.ts";
import { isInPackages } from "../../toolchains/file-kinds.ts";
import { ProjectFolder } from "../../toolchains/folder.ts";
import { ProfileFailed, type Profiler, type ProfilerContext, withoutProfile } from "../../toolchains/profiler.ts";
import { describeSummary, type HotFunction, summarize } from "./summary.ts";

/** Bytes of a prompt. */
const PROFILE_BUDGET = 2400;
/** The share of the time from which it pays to see who allocates. */
const HOT_MEMORY = 0.08;

export interface ProfileSettings {
  /** With `auto`, the command to profile. Otherwise one whose stdout is the profile. */
  command: string;
  auto: boolean;
  timeoutMs: number;
  /** Set if `command` is a server: how it is started, and the command that keeps it busy. */
  load?: { service: Service; command: string };
}

/** The profile of a metric is that of its server, if it has one. */
export function profileSettingsFor({ command, serve, timeoutMs }: Metric): ProfileSettings {
  return { command: serve?.run ?? command, auto: true, timeoutMs, load: serve && { service: serve, command } };
}

export interface Profile {
  /** How to read it, for the agent. */
  heading: string;
  text: string;
  /** The project's, hottest first, where Pawl ran the profiler. */
  functions?: HotFunction[];
}

/** The profiles of the commits that attempts build on. One that cannot be taken costs a warning and nothing else. */
export class Profiles {
  private readonly queue = serialQueue();
  private failuresInARow = 0;

  constructor(
    private readonly settings: ProfileSettings,
    private readonly checkout: MeasuringCheckout,
    private readonly report: Reporter,
    private readonly signal: AbortSignal,
  ) {}

  readonly of = memoize((commit: string) => this.queue(() => this.take(commit)));

  private async take(commit: string): Promise<Profile | undefined> {
    // A profiler that hangs must not cost its time limit after every keep.
    if (this.failuresInARow >= 2) return undefined;
    this.report.activity(`profiling ${commit.slice(0, 7)}`);
    try {
      const profile = await takeProfile(this.settings, this.checkout, commit, this.signal);
      this.failuresInARow = 0;
      return profile;
    } catch (error) {
      this.signal.throwIfAborted();
      this.failuresInARow++;
      this.report.warn(
        `There is no profile of ${commit.slice(0, 7)}: ${messageOf(error)}. Attempts go on without one. ` +
          'Set "profile" in the doc to a command that prints one, or to false.',
      );
      return undefined;
    }
  }
}

/** Throws `ProfileFailed`. */
export async function takeProfile(
  { command, auto, timeoutMs, load }: ProfileSettings,
  checkout: MeasuringCheckout,
  commit: string,
  signal: AbortSignal,
): Promise<Profile> {
  const unprepared = await checkout.prepare(commit, signal);
  if (unprepared) throw new ProfileFailed(unprepared.reason);
  const runAs =
    (what: string, folder: string): ProfilerContext["run"] =>
    async (line, env, onLine) => {
      const variables = { PAWL_SEED: "1", PAWL_REPORT: join(folder, "report.json") };
      const run = (what: string, more?: Env) =>
        checkout.run(what, { env: { ...more, ...variables }, timeoutMs, signal }, onLine);
      // What a profiler reads the output of is a tool of its own, and no server.
      const served =
        load && !onLine
          ? await withServer(checkout, { ...load.service, run: line }, { env, signal }, (port) =>
              run(load.command, port),
            )
          : { result: await run(line, env) };
      if ("reason" in served) throw new ProfileFailed(served.reason);
      const { result } = served;
      if (result.code === 0 && !result.timedOut) return result;
      const lastWords = oneLine(stripVTControlCharacters(result.output).split("\n").slice(-2).join(" "));
      throw new ProfileFailed(`${what} ${describeExit(result)}${lastWords && ` (${lastWords})`}`);
    };
  return withTempDir("profile", async (folder) => {
    const dir = realpathSync(checkout.dir);
    if (!auto) return await printedProfile(command, dir, runAs("the profile command", folder));
    const files = await gitAt(dir, checkout.env).list(["ls-files", "-z"]);
    const profilers = profilersFor(new ProjectFolder(dir, ".", files, checkout.env, command));
    const problems: string[] = [];
    for (const [index, profiler] of profilers.entries()) {
      const served = TOOLCHAINS.filter((toolchain) => toolchain.profilers?.includes(profiler));
      try {
        return await sampledProfile(profiler, command, {
          dir,
          env: checkout.env,
          scratch: privateDir(folder, String(index)),
          files,
          extensions: served.flatMap(({ extensions }) => extensions),
          // It is asked of every frame of every sample.
          isProjectFile: memoize(
            (file) => isAbsolute(file) && isInside(dir, file) && !isInPackages(relative(dir, file)),
          ),
          run: runAs(`under ${profiler.name}, the command`, folder),
        });
      } catch (error) {
        if (!(error instanceof ProfileFailed)) throw error;
        problems.push(error.message);
      }
    }
    throw new ProfileFailed(problems.join("; ") || "Pawl has no profiler for this project's language");
  });
}

async function sampledProfile(profiler: Profiler, command: string, context: ProfilerContext): Promise<Profile> {
  const { dir, isProjectFile } = context;
  const samples = await profiler.sample(command, context);
  const summary = summarize(samples, dir, isProjectFile);
  const { functions } = summary;
  if (functions.length === 0) throw new ProfileFailed(`${profiler.name} saw no function of the project`);
  const isMemoryHot = (summary.kinds.get("memory") ?? 0) >= HOT_MEMORY;
  const allocated = isMemoryHot && (await profiler.allocations?.(command, context).catch(withoutProfile));
  const text = describeSummary(summary, PROFILE_BUDGET, {
    sourceAt: (file, line) => sourceLine(dir, file, line),
    allocations: allocated ? summarize(allocated, dir, isProjectFile) : undefined,
  });
  const library = samples.some(({ stack }) => stack.length > 1)
    ? " and that of the library code it calls, which is in brackets"
    : "";
  const heading = `Shares of one run of \`${oneLine(command)}\`, by ${profiler.name}. A function's share is its own time${library}.`;
  return { heading, text, functions };
}

/** The profiled code wrote the samples, so a link must not lead the prompt to a file outside the checkout. */
function sourceLine(dir: string, file: string, line: number): string | undefined {
  const path = join(dir, file);
  return leadsInside(dir, path) ? textOrEmpty(path).split("\n")[line - 1] : undefined;
}

/** Profilers print the hottest first, so the end is what is cut. */
async function printedProfile(command: string, dir: string, run: ProfilerContext["run"]): Promise<Profile> {
  let printed = "";
  await run(command, {}, (line) => {
    if (printed.length < 2 * PROFILE_BUDGET) printed += `${stripVTControlCharacters(line).replaceAll(`${dir}/`, "")}\n`;
  });
  const bytes = Buffer.from(
    wholeCharacters(printed)
      .replace(/^\s*\n/, "")
      .trimEnd(),
  );
  if (bytes.length === 0) throw new ProfileFailed("the profile command printed nothing on stdout");
  const text = bytes.subarray(0, PROFILE_BUDGET).toString();
  const heading = `The output of \`${oneLine(command)}\`.`;
  return { heading, text: bytes.length > PROFILE_BUDGET ? `${text.replace(/\n.*$|\uFFFD$/, "")}\n(and more)` : text };
}
