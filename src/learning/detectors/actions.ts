import { basename } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { ToolCall, ToolResult, TraceEvent } from "../../core/trace.ts";
import { programOnlyReads } from "../../shell/read-only-programs.ts";
import { readScript } from "../../shell/script.ts";
import { withoutShell } from "../../shell/syntax.ts";

/** A tool call with its result, alike for every agent. */
export interface Action {
  effect: Effect;
  /** Both are empty for an edit, and for a tool that is not a shell. */
  command: string;
  pattern: string;
  /** The first word of a shell call, after any variables. */
  program: string;
  path?: string;
  failed: boolean;
  /** The lines at the start and the end of a failure's output. */
  output: string[];
}

const EDITING_TOOL = /edit|write|patch|delete|move/i;
const ENDS = 3000;
export const ADDED_BY_AGENT = /^(Exit code:? \d+|\[The command exited with code \d+\]|\(no output\))$/i;
/** These say something about the session and nothing about the repository. */
const REFUSED =
  /^(Permission denied(:| by|,)|Denied(:| by)|The call was cancelled|The user doesn't want|Claude requested permission|Permission to use|This command requires approval)/;
const ERROR_WORDS = /\b(error|fatal|not found|no such|cannot|missing|[1-9]\d* fail(ed|ing))\b/i;

export function actionsOf(trace: TraceEvent[]): Action[] {
  const calls = new Map<string, ToolCall>();
  return trace.flatMap((event) => {
    if (event.type === "tool-call") calls.set(event.id, event);
    if (event.type !== "tool-result" || (event.failed && REFUSED.test(event.output))) return [];
    const call = calls.get(event.id);
    return (call && actionOf(call, event)) ?? [];
  });
}

export function changedFiles(actions: Action[]): string[] {
  return [...new Set(actions.flatMap(({ effect, path }) => (effect === "edit" && path ? path : [])))];
}

function actionOf(call: ToolCall, { failed, output, diff }: ToolResult): Action | undefined {
  if (call.command === undefined) {
    const effect = !failed && (diff || EDITING_TOOL.test(call.tool)) ? "edit" : "look";
    return { effect, command: "", pattern: "", program: "", path: call.path, failed: false, output: [] };
  }
  const command = bareCommand(call.command);
  const effect = effectOf(command);
  const program = /^(?:\w+=\S* +)*(\S*)/.exec(command)?.[1] ?? "";
  const lines = failed || /[|;]/.test(call.command) ? ends(output) : [];
  const missing = lines.map(missingProgramIn).find(Boolean);
  if (effect === "edit") {
    // A script for one occasion still shows that its interpreter is missing.
    if (missing === program)
      return { effect: "run", command: program, pattern: program, program, failed: true, output: lines };
    return { effect, command: "", pattern: "", program, failed, output: [] };
  }
  // After a pipe or a semicolon the exit status is another program's, and proves nothing.
  const hidden = effect === "run" && !failed && lines.some((line) => ERROR_WORDS.test(line));
  if (hidden && !missing) return undefined;
  return {
    effect,
    command,
    pattern: patternOf(command),
    program,
    failed: failed || hidden,
    output: failed || hidden ? lines : [],
  };
}

/** In the words of bash and dash, or of zsh. */
export function missingProgramIn(line: string): string | undefined {
  return (/command not found: (\S+)$/.exec(line) ?? /(?:^| )([\w.+-]+): (?:command )?not found$/.exec(line))?.[1];
}

/** Whole lines only, since half a secret could not be masked. */
function ends(output: string): string[] {
  const linesOf = (text: string) => stripVTControlCharacters(text).split(/[\r\n]/);
  const lines =
    output.length <= 2 * ENDS
      ? linesOf(output)
      : [...linesOf(output.slice(0, ENDS)).slice(0, -1), ...linesOf(output.slice(-ENDS)).slice(1)];
  return lines.map((line) => line.trim()).filter((line) => line && !ADDED_BY_AGENT.test(line));
}

/** Looking around, changing files, or running something that can work or fail. */
export type Effect = "look" | "edit" | "run";

/** A longer command, like one of several lines, is a script for one occasion. */
const LONGEST = 240;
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
  return withoutShell(text).replace(TO_ABSOLUTE_FOLDER, "").replace(FOR_DISPLAY, "").trim();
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
export function patternOf(command: string): string {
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
