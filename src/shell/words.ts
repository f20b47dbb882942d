import type { Word, WordPart } from "unbash";

/** An argument, as far as it can be known before the command runs. */
export interface Arg {
  /** Unquoted. Expansions stay as they were written. */
  text: string;
  /** A `glob` becomes the names of files; an `unknown` may become anything. */
  kind: "literal" | "glob" | "unknown";
}

export const UNKNOWN: Arg = { text: "$unknown", kind: "unknown" };

export function argOf(word: Word): Arg {
  const parts = (word.parts ?? []).flatMap((part): readonly WordPart[] =>
    part.type === "DoubleQuoted" ? part.parts : [part],
  );
  const types = parts.map(({ type }) => type).filter((type) => type !== "Literal" && type !== "SingleQuoted");
  const otherHome = /^~[^/]/.test(word.text);
  if (otherHome || types.some((type) => type !== "Glob")) return { text: word.value, kind: "unknown" };
  return { text: word.value, kind: types.length > 0 ? "glob" : "literal" };
}

/** Whether one of the letters is given, alone or in a cluster, or one of the long options, even abbreviated. */
export function hasOption(args: string[], letters: string, ...long: string[]): boolean {
  return args.some((arg) => {
    if (!arg.startsWith("--")) return arg.startsWith("-") && [...letters].some((letter) => arg.includes(letter));
    const name = arg.slice(2).split("=")[0];
    return Boolean(name) && long.some((option) => option.startsWith(name ?? ""));
  });
}

export function operandsOf(args: string[]): string[] {
  return args.filter((arg) => arg === "-" || !arg.startsWith("-"));
}

/** Git's subcommand and what follows it, without git's own options. */
export function gitCommand(args: string[]): string[] {
  const takesValue = (arg = "") => /^(-[Cc]|--(git-dir|work-tree|namespace|config-env))$/.test(arg);
  const start = args.findIndex((arg, index) => !arg.startsWith("-") && !takesValue(args[index - 1]));
  return start < 0 ? [] : args.slice(start);
}
