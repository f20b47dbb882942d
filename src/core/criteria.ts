import type { Metric } from "./metric.ts";

/** All that decides a verdict. It is plain JSON, so that a worker evaluates exactly as a local run does. */
export interface Criteria {
  checkout: CheckoutConfig;
  metrics: Metric[];
  protect: string[];
  /** Opens what would be protected. In an experiment, all outside these globs is then protected. */
  edit?: string[];
  /** What messages call those two settings, such as "--protect". Without `edit`, the user cannot open a protected file. */
  settingNames: { protect: string; edit?: string };
  /** Where the experiment doc is, from the repository's root. */
  docPaths: string[];
  /** A loop's commands. Once `check` passes it must go on passing, and the task is done when `until` passes. */
  checks?: { check?: string; until?: string; timeoutMs: number };
  /** A loop is done when `command` prints what `reference` prints on the starting commit, for the same seeds. */
  match?: { reference: string; command: string };
  /** Where a loop's plan is, from the repository's root. */
  planPath?: string;
  /** Every test that this command reports as passed must go on passing. */
  tests?: string;
  /** Set if the work is to make the tests pass, so that at first they need not even load. */
  testsAreGoal?: boolean;
  /** Commands whose exit code and stdout must not change. */
  sameOutput?: string[];
  /** The doc's `checks`. One that passes on the incumbent must pass on a keep. */
  projectChecks?: string[];
  /** For one run of `tests`, or of one of `sameOutput` or `projectChecks`. */
  timeoutMs?: number;
  /** The gain that each added line must earn: 0.001 is 0.1%. */
  lineCost?: number;
  /** Set if the user gave none. A slow suite then gets the time that it needs. */
  timeoutIsDefault?: boolean;
  /** The variables of each measurement that may run beside the others. */
  slots?: Record<string, string>[];
  review?: ReviewSettings;
  /** False under `--no-sandbox`. */
  sandbox?: boolean;
}

/** Who reviews a would-be keep. A `command` takes the place of the agents. */
export interface ReviewSettings {
  agents: string[];
  command?: string;
  /** Set if `agents` also make the attempts. */
  areAuthors?: boolean;
  /** Only a keep that is flagged, or whose item has no check. */
  onlyInDoubt?: boolean;
  timeoutMs: number;
  sandbox: boolean;
}

/** What each checkout needs beyond the files in git. */
export interface CheckoutConfig {
  /** Gitignore-style patterns of untracked files to copy. Undefined: every `node_modules` and `.env`. */
  copy?: string[];
  /** Paths to share by symlink: read-only, and with writes passing through. */
  link: string[];
  linkWritable?: string[];
  /** The generators of inputs that `same_output` names, by their folders from the repository's root. */
  generators?: Record<string, GeneratorFiles>;
  /** The files and folders that a metric's run makes, of which the best commit's are held on to. */
  artifacts?: string[];
  /** Installs what a checkout needs. It runs again when a lockfile changes. */
  setup?: string;
  build?: string;
  /** The paths that the brief names. Those of ignored task lists are copied too. */
  mentions?: string[];
  /** The globs of what may and may not change. A log that an agent leaves elsewhere stays out of its attempt. */
  edit?: string[];
  protect?: string[];
  /** Set if the code prints its own score. The checkpoints and results of an agent's trial runs then enter no commit. */
  trains?: boolean;
}

/** The text of each file, by its path in the generator's folder. */
export type GeneratorFiles = Record<string, string>;
