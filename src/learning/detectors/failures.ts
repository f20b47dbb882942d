import { hash } from "node:crypto";
import type { ErrorClass, Failure } from "../../core/insight.ts";
import type { TraceEvent } from "../../core/trace.ts";
import { type Action, actionsOf, missingProgramIn } from "./actions.ts";

const CLASSES: [ErrorClass, RegExp][] = [
  ["TIMEOUT", /timed out|time limit|ETIMEDOUT/i],
  ["PERMISSION", /permission denied|not permitted|EACCES|EPERM|read-only file system/i],
  ["PATH_NOT_FOUND", /not found|no such file|ENOENT|cannot find|no module named|missing script|no rule to make/i],
  ["ENCODING", /Unicode(De|En)codeError|invalid (utf-?8|byte sequence)|codec can't/i],
  ["SIZE_LIMIT", /too (large|long|many)|out of memory|no space left|MB of output/i],
  ["SYNTAX", /syntax ?error|(unknown|unrecognized|invalid|bad) (option|argument|command|flag)/i],
];
const ERROR_WORDS = /error\b|\b(fatal|fail(ed|ure)?|cannot|can't|could not|unable|missing|refused|must|requires?)\b/i;
const FAULT_IN_CODE =
  /Assertion|\b[1-9]\d* (failed|failing|problems?)\b|^(not ok|(--- )?FAIL(ED)?)\b|\bfail +[1-9]|panicked at|[Ss]egmentation fault|error( TS|\[E)\d|:\d+(:\d+)?: error|\b(Type|Reference|Name|Syntax|Attribute|Value|Key|Index|Range|Indentation|ZeroDivision)Error\b/;
const SHELL_PREFIX = /^(\S*\/)?(ba|da|z)?sh: ?(eval: )?((line )?\d+: )?/;

/** The `error:` tags of the failures in a trace. A lesson about one of them carries the same tag. */
export function errorTagsOf(trace: TraceEvent[]): string[] {
  const failed = actionsOf(trace).filter(({ failed, effect }) => failed && effect !== "edit");
  return [...new Set(failed.map((action) => errorTag(failureOf(action))))];
}

export function errorTag({ signature }: Failure): string {
  return `error:${signature}`;
}

export function failureOf({ command, pattern, output }: Action): Failure {
  const classOf = (line: string) => CLASSES.find(([, pattern]) => pattern.test(line))?.[0];
  const line = output.find(classOf) ?? output.find((it) => ERROR_WORDS.test(it)) ?? output.at(-1) ?? "";
  const message = line.replace(SHELL_PREFIX, "");
  const errorClass = classOf(message) ?? "UNKNOWN";
  // Each agent has its own words for a time limit.
  const cause = errorClass === "TIMEOUT" ? errorClass : normalizeMessage(message);
  return {
    command,
    message,
    errorClass,
    missing: missingProgramIn(message),
    signature: shortHash(`${pattern}\n${cause}`),
  };
}

/** A test or compiler that finds fault with the code has done its job. */
export function isCodeFault({ output }: Action): boolean {
  return output.some((line) => FAULT_IN_CODE.test(line));
}

export function shortHash(text: string): string {
  return hash("sha256", text).slice(0, 12);
}

function normalizeMessage(message: string): string {
  return message
    .slice(0, 400)
    .toLowerCase()
    .replace("command not found", "not found")
    .replace(/[^\s'"`(]*\//g, "")
    .replace(/\w*\d[\w.]*/g, "0");
}
