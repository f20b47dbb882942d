import { existsSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import type { Env } from "../platform/paths.ts";
import { MEGABYTE } from "../platform/text-file.ts";
import { simpleCommands } from "../shell/referenced-paths.ts";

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

export interface Language {
  /** Files whose presence makes a folder such a project. */
  manifests: string[];
  sources: RegExp;
  /** The programs that show a command to be for it. */
  programs: RegExp;
  read(folder: ProjectFolder): Conventions | Promise<Conventions>;
}

/** The folder that holds a project, which in a monorepo is not the repository's root. */
export class ProjectFolder {
  /** Its committed files. */
  readonly files: string[];
  private readonly committed: Set<string>;

  constructor(
    readonly root: string,
    /** From the root, or `.`. */
    readonly path: string,
    readonly repositoryFiles: string[],
    readonly env: Env,
    /** The command to optimize, which starts at the root. */
    readonly command = "",
  ) {
    const prefix = path === "." ? "" : `${path}/`;
    this.files = repositoryFiles.filter((file) => file.startsWith(prefix)).map((file) => file.slice(prefix.length));
    this.committed = new Set(this.files);
  }

  get top(): ProjectFolder {
    return this.path === "." ? this : new ProjectFolder(this.root, ".", this.repositoryFiles, this.env, this.command);
  }

  has(...paths: string[]): boolean {
    return paths.some((path) => this.committed.has(posix.normalize(path)));
  }

  /** Committed or not. */
  exists(path: string): boolean {
    return existsSync(join(this.root, this.path, path));
  }

  /** Empty for what is missing or large. These files are only searched, so no encoding is at fault. */
  read(path: string): string {
    const file = join(this.root, this.path, path);
    const stat = this.exists(path) ? statSync(file) : undefined;
    return stat?.isFile() && stat.size <= MEGABYTE ? new TextDecoder().decode(readFileSync(file)) : "";
  }

  matching(name: RegExp, content?: RegExp): string[] {
    return this.files.filter((file) => name.test(file) && (!content || content.test(this.read(file))));
  }

  /** The simple commands in the command to optimize, each as its words. */
  get calls(): string[][] {
    return simpleCommands(this.command, ".").map(({ words }) => words);
  }

  /** The programs that the command names by a path and that are not committed, so that a build must make them. */
  get builtPrograms(): string[] {
    return simpleCommands(this.command, ".").flatMap(({ dir, words }) => {
      // hyperfine is given its programs as arguments.
      const programs = words[0] === "hyperfine" ? words.map((word) => word.split(" ")[0] ?? "") : words.slice(0, 1);
      return programs
        .filter((word) => /^[\w.-]+\//.test(word))
        .map((word) => posix.relative(`/${this.path}`, posix.join("/", dir, word)))
        .filter((path) => !this.has(path));
    });
  }
}

/** A script that is a benchmark by its name or its folder, and is not one of the helpers beside it. */
export function isBenchmarkScript(path: string): boolean {
  const inFolder = /^(bench|benches|benchmarks?|perf)\/[^/]+$/i.test(path);
  const named = /(^|[/._-])(bench|benchmarks?)([._-][^/]*)?\.\w+$/i.test(path);
  return (inFolder || named) && !/(^|\/)(_(?!_main__)|conftest|setup|utils?\b|helpers?\b|common\b)/.test(path);
}
