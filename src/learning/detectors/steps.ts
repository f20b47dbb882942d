import { stripVTControlCharacters } from "node:util";
import type { ToolCall, ToolResult, TraceEvent } from "../../core/trace.ts";
import { bareCommand, type Effect, effectOf, gistOf } from "./commands.ts";

/** A tool call with its result, alike for every agent. */
export interface Step {
  effect: Effect;
  /** Both are empty for an edit, and for a tool that is not a shell. */
  command: string;
  gist: string;
  path?: string;
  failed: boolean;
  /** The lines at the start and the end of a failure's output. */
  output: string[];
}

const EDITING_TOOL = /edit|write|patch|delete|move/i;
const ENDS = 3000;
const ADDED_BY_AGENT = /^(Exit code:? \d+|\[The command exited with code \d+\]|\(no output\))$/i;
/** These say something about the session and nothing about the repository. */
const REFUSED =
  /^(Permission denied(:| by|,)|Denied(:| by)|The call was cancelled|The user doesn't want|Claude requested permission|Permission to use|This command requires approval)/;
const TROUBLE = /\b(error|fatal|not found|no such|cannot|missing|[1-9]\d* fail(ed|ing))\b/i;

export function stepsOf(trace: TraceEvent[]): Step[] {
  const calls = new Map<string, ToolCall>();
  return trace.flatMap((event) => {
    if (event.type === "tool-call") calls.set(event.id, event);
    if (event.type !== "tool-result" || (event.failed && REFUSED.test(event.output))) return [];
    const call = calls.get(event.id);
    return (call && stepOf(call, event)) ?? [];
  });
}

export function changedFiles(steps: Step[]): string[] {
  return [...new Set(steps.flatMap(({ effect, path }) => (effect === "edit" && path ? path : [])))];
}

function stepOf(call: ToolCall, { failed, output, diff }: ToolResult): Step | undefined {
  if (call.command === undefined) {
    const effect = !failed && (diff || EDITING_TOOL.test(call.tool)) ? "edit" : "look";
    return { effect, command: "", gist: "", path: call.path, failed: false, output: [] };
  }
  const command = bareCommand(call.command);
  const effect = effectOf(command);
  // After a pipe or a semicolon the exit status is another program's, and proves nothing.
  if (effect === "run" && !failed && /[|;]/.test(call.command) && TROUBLE.test(output.slice(-ENDS))) return undefined;
  if (effect === "edit") return { effect, command: "", gist: "", failed, output: [] };
  return { effect, command, gist: gistOf(command), failed, output: failed ? ends(output) : [] };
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
