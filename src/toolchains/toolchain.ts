import type { Format } from "../core/metric.ts";
import type { Env } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import type { ProjectFolder } from "./folder.ts";
import type { TestResult } from "./formats/results.ts";
import type { Profiler } from "./profiler.ts";

/** All that Pawl knows of a language. Patterns for files are matched against paths from the repository's root. */
export interface Toolchain {
  /** Of its source files, without the dot. */
  extensions: string[];
  /** What starts a comment that runs to the end of the line. */
  comment?: string;
  projects?: ProjectKind[];
  /** The names of tests, beyond those that all languages use. */
  testFiles?: RegExp;
  /** By manifest, the names of the packages that it asks for. */
  dependencies?: [manifest: RegExp, read: (text: string) => string[]][];
  protection?: Protection;
  testRunner?: TestRunner;
  benchmarkTools?: BenchmarkTool[];
  /** The best first. */
  profilers?: Profiler[];
}

/** A way to lay out and build a project, such as CMake's or Make's. */
export interface ProjectKind {
  /** Files whose presence makes a folder such a project, the most usual first. */
  manifests: string[];
  /** The programs that show a command to be for it. */
  programs: RegExp;
  /** Whether anything else about the command does. */
  claims?(folder: ProjectFolder): boolean;
  /** Whether its sources run without a manifest. */
  runsLooseFiles?: boolean;
  /** The command to suggest to a project that has no benchmark. */
  exampleBenchmark?: string;
  read(folder: ProjectFolder): Conventions | Promise<Conventions>;
}

/** What a language's conventions say of a project. Commands run in its folder, and paths start there. */
export interface Conventions {
  /** "Python with uv" */
  kind: string;
  setup?: string;
  build?: string;
  /** The ways to run its tests, the likeliest first. */
  tests: string[];
  benchmarks: string[];
  /** Ignored files that it cannot be built or imported without, if they are there. */
  needs?: string[];
  /** The command to optimize as a checkout must run it, where that differs. It starts at the repository's root. */
  command?: string;
}

export interface Protection {
  /** Files that a runner loads as soon as they exist, so that a new one counts as much as a changed one. */
  runnerFiles?: RegExp[];
  /** Files in which only a part configures a runner, and the way to get that part. */
  runnerSettings?: [file: RegExp, part: (text: string) => string][];
  /** What a change does to the tests inside a source file, other than adding some. It continues "the change …". */
  inlineTestChange?(change: FileChange): Promise<string | undefined>;
  /** Whether a new test file declares a benchmark under the name of an existing one. */
  repeatsBenchmark?(change: FileChange): Promise<boolean>;
  /** Code that finds out whether a test or a benchmark is running it. */
  detectsRunner?: RegExp[];
  replacesClock?: RegExp;
}

export interface FileChange {
  repository: Repository;
  base: string;
  path: string;
  /** Empty for a side on which there is no file. */
  before: string;
  after: string;
  testCommand: string;
}

/** Has a language's runners report each test, and reads what they report. See runner-hooks.ts. */
export interface TestRunner {
  /** For the user: "pytest". */
  names: string[];
  /** What shows a command to start one of them. */
  command: RegExp;
  /** By program, a shell script that stands in front of it on PATH. `$real` is the program, and `$hooks` a folder. */
  wrappers?: Record<string, string>;
  /** Writes its hooks to `hooks`. With the variables that it returns, runners write their reports to `results`. */
  install?(hooks: string, results: string, env: Env): Env;
  /** An option of the user's that would send the report elsewhere. */
  reportOption?: RegExp;
  /** Picks its own from all that the command printed, and all the files in `results`. Throws `UnreadableResults`. */
  read(stdout: string[], reports: string[]): TestResult[];
}

export interface BenchmarkTool {
  format: Format;
  /** What shows the tool in a command, and in what that prints. */
  command?: RegExp;
  output: RegExp;
  /** What makes it write its report: arguments or, behind a wrapper, a variable. */
  flags?: string;
  variable?: string;
}
