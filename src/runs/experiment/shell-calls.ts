import { posix } from "node:path";
import { type Command, parse } from "unbash";

/** One simple command of a shell script. */
export interface Call {
  /** Its folder, from the repository's root. */
  dir: string;
  /** The program and its arguments, unquoted. */
  words: string[];
  /** The files that it reads by `<`, and the values of its `NAME=value` prefixes. */
  inputs: string[];
}

const OWN_DIRECTORY = new Set(["Subshell", "CommandExpansion", "ProcessSubstitution"]);

/** The simple commands of a script that starts in `dir`, in order, following `cd` and `sh -c`. */
export function shellCalls(script: string, dir: string): Call[] {
  const calls: Call[] = [];

  function walk(node: unknown, place: { dir: string }): void {
    if (typeof node !== "object" || node === null) return;
    const here = "type" in node && OWN_DIRECTORY.has(String(node.type)) ? { ...place } : place;
    // A word's parts and the script of a `$(…)` are computed on demand, and so are not among a node's own values.
    const children = "parts" in node ? [node.parts] : "script" in node ? [node.script] : Object.values(node);
    for (const child of children) walk(child, here);
    if (!isCommand(node)) return;

    const words = [node.name, ...node.args].flatMap((word) => (word?.type === "Word" ? [word.value] : []));
    const inputs = [...node.prefix, ...node.suffix].flatMap((part) => {
      if (part.type === "Assignment" && part.value.type === "Word") return [part.value.value];
      return part.type === "Redirect" && part.operator === "<" && part.target ? [part.target.value] : [];
    });
    const shell = words.findIndex((word) => /(^|\/)(ba|da|z)?sh$/.test(word));
    const inline = shell < 0 ? -1 : words.findIndex((word, index) => index > shell && /^-[a-z]*c$/.test(word));
    if (words[0] === "cd" || words[0] === "pushd") here.dir = pathFrom(here.dir, words.at(-1) ?? ".");
    else if (inline >= 0) calls.push(...shellCalls(words[inline + 1] ?? "", here.dir));
    else calls.push({ dir: here.dir, words, inputs });
  }

  walk(parse(script), { dir });
  return calls;
}

/** A word as a path from the repository's root. One that leaves the repository starts with `/` or `..`. */
export function pathFrom(dir: string, word: string): string {
  const path = word.replace(/^(\$PWD|\$\{PWD\}|\$\(pwd\))\//, "");
  return path.startsWith("/") ? path : posix.join(dir, path).replace(/\/$/, "");
}

function isCommand(node: object): node is Command {
  return "type" in node && node.type === "Command";
}
