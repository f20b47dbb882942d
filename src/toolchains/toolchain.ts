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
  /** The names of tests and benchmarks, beyond those that all languages use. */
  testFiles?: RegExp;
  benchmarkFiles?: RegExp;
  /** By manifest, the names of the packages that it asks for. */
  dependencies?: [manifest: RegExp, read: (text: string) => string[]][];
  /** The files that may configure its linters, formatters and type checkers. */
  checkSettings?: RegExp;
  /** The expression for Pawl's seed, and a source with what that needs. */
  pawlSeed?: { expression(fallback: string): string; withImport?(source: string): string };
  /** How its runners and compilers begin to tell of a failure, beyond the words that all use. */
  failureStart?: RegExp;
  /** The names of the calls in which it prints a number, as in `tensor(0.5)`. */
  numberWrappers?: string[];
  artifacts?: Artifacts;
  environment?: Environment;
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
  /** Whether anything else about the command sets it above another kind with the same sources. */
  claims?(folder: ProjectFolder): boolean;
  /** Whether its sources run without a manifest. */
  runsLooseFiles?: boolean;
  /** Set if its tests seldom report one by one. */
  testsAreOpaque?: boolean;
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
  /** Its linters, formatters and type checkers, as commands that change nothing. */
  checks?: string[];
  /** Ignored files that it cannot be built or imported without, if they are there. */
  needs?: string[];
  /** The command to optimize as a checkout must run it, where that differs. It starts at the repository's root. */
  command?: string;
}

/** The files beside a project's sources that its tools read and write. Globs match a name in any folder. */
export interface Artifacts {
  /** Globs of the manifests and lockfiles that say what set-up installs. */
  setupInputs?: string[];
  /** The manifests in which a new benchmark has to be declared. */
  buildFiles?: string[];
  /** The folders that hold other people's packages. */
  packages?: string[];
  /** The ignored files that checkouts are given by default. */
  copied?: string[];
  /** The folder of the scripts that start installed tools, which may hold the project's path. */
  launchers?: string;
  /** Globs of what tools keep for their own speed. */
  caches?: string[];
  /** The folders in `~/.cache` of compilers and package managers. They go by content, so all commits may share them. */
  sharedCaches?: string[];
  /** The folders in the user's home that its tools write in, though they are not hidden. */
  homeFolders?: string[];
  /** Files that mark a folder of any name as a tool's own. */
  cacheMarkers?: string[];
  /** The folder beside a source file that holds its compiled form. */
  bytecode?: string;
  /** Paths that running the code leaves behind, and that nobody would miss from a commit. */
  litter?: RegExp;
  /** Compiled modules beside the sources, for which the code may have a fallback, and a set-up that builds them. */
  extensions?: { files: RegExp; setup: string };
}

/** What makes a command in a checkout run that checkout's code, and nothing of the user's own tree. */
export interface Environment {
  /** The variables that say where code is found. */
  codePaths?: string[];
  /** The variables that say where packages are installed, which may be in a folder that set-up has yet to make. */
  installPaths?: string[];
  /** Variables for what only the language's own tools can tell of the user's set-up. Asked once for a run. */
  discover?(root: string, env: Env): Promise<Env>;
  /** The folder in which a checkout builds, if the user has all their projects build in one. */
  privateOutput?(root: string, env: Env): string | undefined;
  /** Variables for all commands in a checkout. One that is undefined is taken away. */
  inCheckout?(checkout: string, root: string, env: Env): Env;
  forCommand?(command: string, checkout: string, env: Env): Env;
  /** Variables that make a timed run's random choices, such as its hash order, the same on both sides of a pair. */
  seeded?(seed: number, env: Env): Env;
  /** Variables that make a program write each line at once, so that a curve can be watched. */
  unbuffered?: Env;
  /** The user's environments that a copy would not serve. `named` are the paths that checkouts are to be given. */
  findLocal?(repository: Repository, env: Env, named: string[], setup?: string): Promise<LocalEnvironment[]>;
  /** Whether a folder is one of those. */
  isLocal?(dir: string): boolean;
  /** A package in the folder `path` that is a link to one of the repository's own, as workspaces have. */
  workspacePackageIn?(root: string, path: string): string | undefined;
}

/** A folder of the user's installed packages, of which each checkout has one of its own. */
export interface LocalEnvironment {
  original: string;
  /** From the checkout's root. */
  path: string;
  /** Changes when a package is installed or removed. */
  stamp: string;
  /** Undefined if set-up makes it. */
  create?(checkout: string): void;
}

export interface Protection {
  /** Files that a runner loads as soon as they exist, so that a new one counts as much as a changed one. */
  runnerFiles?: RegExp[];
  /** Files in which only a part configures a runner, and the way to get that part. */
  runnerSettings?: [file: RegExp, part: (text: string) => string][];
  /** Source code that has the framework in hand can disarm every assertion. */
  loadsTestFramework?: RegExp;
  /** What a change does to the tests inside a source file, other than adding some. It continues "the change …". */
  inlineTestChange?(change: FileChange): Promise<string | undefined>;
  /** Whether a runner loads a new test file, unasked, into the process that runs the old ones. */
  testsShareProcess?: boolean;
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
  install?(hooks: string, results: string, env: Env, checkout: string): Env;
  /** An option of the user's that would send the report elsewhere. */
  reportOption?: RegExp;
  /** Picks its own from all that the command printed, and all the files in `results`. Throws `UnreadableResults`. */
  read(stdout: string[], reports: string[], checkout: string): TestResult[];
}

export interface BenchmarkTool {
  format: Format;
  /** What shows the tool in a command, and in what that prints. */
  command?: RegExp;
  output: RegExp;
  /** What makes it write its report: arguments or, behind a wrapper, a variable. */
  flags?: string | ((output: string, root?: string) => string);
  variable?: string;
  /** The options that give it a fixed amount of work. Without them, it runs for a fixed time. */
  fixedWork?: RegExp;
}
