// A project's own shell scripts, as commands call them.

import { basename, resolve } from "node:path";
import { isInside } from "../platform/paths.ts";
import { smallText } from "../platform/text-file.ts";
import type { Arg } from "./words.ts";

/** Larger ones are generated, such as `configure`, and would not fit on a command line. */
const LARGEST = 24_000;
const POSIX_SHELL = /^(ba|da)?sh$/;
const PLAIN_FLAGS = /^-[euxv]+$/;
const SHEBANG = /^#! ?((?:\S*\/env +)?(?:\S*\/)?(?:ba|da)?sh(?: +-[euxv]+)?) *\n/;

/** Where a script runs: its project, and the folders that its relative paths may start from. */
export interface ScriptPlace {
  root: string;
  folders: string[];
}

export interface ScriptCall {
  /** Which of the command's words names it. Those before it are the shell and its flags. */
  index: number;
  /** The shell and its flags. */
  shell: string;
  /** The file that the word probably means. Only running it can tell. */
  file: string;
  text: string;
}

/** For `bash run.sh`, `./run.sh` and `"$DIR/run.sh"`. */
export function scriptCalledBy(words: Arg[], { root, folders }: ScriptPlace): ScriptCall | undefined {
  const texts = words.map(({ text }) => text);
  const [program = ""] = texts;
  const index = POSIX_SHELL.test(basename(program))
    ? texts.findIndex((text, i) => i > 0 && !PLAIN_FLAGS.test(text))
    : 0;
  const word = words[index];
  if (!word || (index === 0 && !program.includes("/"))) return undefined;
  const path = word.kind === "literal" ? word.text : word.text.replace(/^\$(\w+|\{[^}]*\}|\(.*\))\//, "");
  for (const file of folders.map((folder) => resolve(folder, path))) {
    const text = isInside(root, file) ? smallText(file, LARGEST) : undefined;
    const shell = index > 0 ? texts.slice(0, index).join(" ") : SHEBANG.exec(text ?? "")?.[1];
    if (text && shell && !/[\0\uFFFD]/.test(text)) return { index, shell, file, text };
  }
  return undefined;
}
