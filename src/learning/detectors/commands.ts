import { basename } from "node:path";
import { programOnlyReads } from "../../shell/read-only-programs.ts";
import { readScript } from "../../shell/script.ts";

/** Looking around, changing files, or running something that can work or fail. */
export type Effect = "look" | "edit" | "run";

/** A longer command, like one of several lines, is a script for one occasion. */
const LONGEST = 240;
const WRAPPED = /^\S*sh -l?c (?:'([^']*)'|"([^"\\]*)"|(\S+))$/;
const TO_ABSOLUTE_FOLDER = /^cd (?:\/\S*|"\/[^"]*"|'\/[^']*'|\.) && /;
const FOR_DISPLAY = /(?: 2>&1)?(?: ?\| ?(?:head|tail|cat)(?: [\w +-]*)?)?$/;
const EDITORS = /^(apply_patch|patch|sed|perl|ed|tee|mv|touch|git)$/;
const GIT_SETUP = /^(submodule|lfs|config|fetch|clone)$/;
const INTERPRETER = /^(node|deno|bun|tsx|python[\d.]*|ruby|php|(ba|z)?sh)$/;
const FILE = /^(?!-)[^=]*(\/|\.[a-z]\w{0,5}$)/i;

/** Without what agents put around a command: a shell, a `cd` to their checkout, a pipe that shortens the output. */
export function bareCommand(command: string): string {
  const text = command.trim();
  if (text.length > 4 * LONGEST) return text;
  const [, single, double, word] = WRAPPED.exec(text) ?? [];
  return (single ?? double ?? word ?? text).replace(TO_ABSOLUTE_FOLDER, "").replace(FOR_DISPLAY, "").trim();
}

export function effectOf(command: string): Effect {
  if (command.length > LONGEST || command.includes("\n")) return "edit";
  const { calls, redirects, fault } = readScript(command);
  const acting = calls.filter(({ name, args }) => !programOnlyReads(basename(name.text), args));
  const edits = acting.some(({ name, args }) => EDITORS.test(name.text) && !GIT_SETUP.test(args[0]?.text ?? ""));
  if (fault || edits) return "edit";
  if (acting.length > 0) return "run";
  return redirects.some(({ writes, target }) => writes && target.text !== "/dev/null") ? "edit" : "look";
}

/** What stays the same when a command is given other files and numbers: `pytest -x a.py` is `pytest -x`. */
export function gistOf(command: string): string {
  const words = command.split(/\s+/);
  const start = words.findIndex((word) => !word.includes("="));
  const isProgram = (at: number) => at === start || INTERPRETER.test(basename(words[at - 1] ?? ""));
  return words
    .flatMap((word, at) => {
      if (isProgram(at)) return word.replace(/^(\/.*|\.)\//, "");
      return FILE.test(word) ? [] : word.replace(/=\/\S*/, "=").replace(/\d+/g, "0");
    })
    .join(" ");
}

export function filesIn(command: string): string[] {
  return command.split(/[\s'"]+/).filter((word) => FILE.test(word));
}
