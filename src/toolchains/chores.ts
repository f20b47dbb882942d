// How a project runs its linters, formatters and type checkers: in its CI, its task runners and its commit hooks.
import type { ProjectFolder } from "./folder.ts";

const CHORES =
  /^(\.github\/workflows\/[^/]+|\.gitlab-ci\.yml|\.circleci\/config\.yml|\.travis\.yml|azure-pipelines\.yml|\.pre-commit-config\.yaml|(GNU)?makefile|justfile|Taskfile\.ya?ml)$/i;

/** What may stand before a command on its line. */
const LEAD = String.raw`^[\s@-]*(?:(?:run|script|commands) *[:=] *)?`;

/** A check must leave the files alone. */
export const REWRITES = /(^|\s)(--fix\b|--write\b|--apply\b|--in-place\b|-w\b)/;

export class Chores {
  private readonly text: string;
  private readonly lead: string;

  /** A language may have `files` of its own for chores, and `launchers`, a pattern for what starts its tools. */
  constructor(folder: ProjectFolder, { files = [] as string[], launchers = "" } = {}) {
    this.lead = `${LEAD}(?:${launchers})?`;
    // The paths in the repository's own chores start at its root, which is not where a nested project's commands run.
    this.text = [...folder.matching(CHORES), ...files]
      .map((file) => folder.read(file).replace(/(^|\s)#.*/g, ""))
      .join("\n");
  }

  /** `command` is a pattern, such as `cargo fmt|rustfmt`. */
  mention(command: string): boolean {
    return new RegExp(`\\b(${command})\\b`).test(this.text);
  }

  /** The arguments that the project gives a command, if they are plain words that mean the same in any shell. */
  argumentsOf(command: string): string | undefined {
    const calls = [...this.text.matchAll(new RegExp(`${this.lead}${command} +(.+?)\\s*$`, "gm"))];
    return calls
      .map(([, words = ""]) => words.replace(/\{toxinidir\}\/| *\{posargs[^}]*\}/g, ""))
      .find(
        (words) =>
          /^[\w./*-][\w./=,:* -]*$/.test(words) && !REWRITES.test(words) && !/--(version|exit-zero)/.test(words),
      );
  }
}

/** For a tool that would otherwise walk into virtualenvs and build folders too. */
export function committedFiles(...globs: string[]): string {
  return `git ls-files -z ${globs.map((glob) => `'${glob}'`).join(" ")} | xargs -0`;
}
