import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import type { Env } from "../platform/paths.ts";
import { smallText } from "../platform/text-file.ts";
import { simpleCommands } from "../shell/referenced-paths.ts";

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

  /** The way from here to the repository's root. */
  get wayUp(): string {
    return posix.relative(`/${this.path}`, "/");
  }

  /** A command of this folder's that runs in `owner`, which is this one or the top. */
  runIn(owner: ProjectFolder, command: string): string {
    return owner === this ? command : `cd ${this.wayUp} && ${command}`;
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
    return smallText(join(this.root, this.path, path))?.replace(/^\ufeff/, "") ?? "";
  }

  matching(name: RegExp, content?: RegExp): string[] {
    return this.files.filter((file) => name.test(file) && (!content || content.test(this.read(file))));
  }

  /** The simple commands in the command to optimize, each as its words. */
  get calls(): string[][] {
    return simpleCommands(this.command).map(({ words }) => words);
  }

  /** The programs that the command names by a path and that are not committed, so that a build must make them. */
  get builtPrograms(): string[] {
    return simpleCommands(this.command).flatMap(({ dir, words }) => {
      // hyperfine is given its programs as arguments.
      const programs = words[0] === "hyperfine" ? words.map((word) => word.split(" ")[0] ?? "") : words.slice(0, 1);
      return programs
        .filter((word) => /^[\w.-]+\//.test(word))
        .map((word) => posix.relative(`/${this.path}`, posix.join("/", dir, word)))
        .filter((path) => !this.has(path));
    });
  }
}

const TEST_FOLDER = /(^|\/)(tests?|specs?|__(tests?|snapshots|fixtures)__|testdata|test[_-](data|fixtures|utils))\//i;
/** Under `specs/`, these say what to build. */
const SPECIFICATION = /^(?!.*\/fixtures?\/).*(\.(mdx?|markdown|rst|adoc|txt|pdf)|\/contracts\/[^/]+\.(ya?ml|json))$/i;
const TEST_NAME = /(^|\/)(tests?\.\w+|[^/]*[._-]test\.\w+|[^/]*\.(snap|golden))$/;

/** By the names and folders that all languages use. */
export function looksLikeTest(path: string): boolean {
  return (
    TEST_FOLDER.test(SPECIFICATION.test(path) ? path.replace(/(^|\/)specs\//gi, "$1") : path) || TEST_NAME.test(path)
  );
}

/** A script that is a benchmark by its name or its folder, and is not one of the helpers beside it. */
export function isBenchmarkScript(path: string): boolean {
  const inFolder = /^(bench|benches|benchmarks?|perf)\/[^/]+$/i.test(path);
  const named = /(^|[/._-])(bench|benchmarks?)([._-][^/]*)?\.\w+$/i.test(path);
  return (inFolder || named) && !/(^|\/)(_(?!_main__)|conftest|setup|utils?\b|helpers?\b|common\b)/.test(path);
}
