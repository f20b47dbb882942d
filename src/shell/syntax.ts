import { basename } from "node:path";
import { type Command, parse, type SyntaxNode } from "unbash";
import { type Arg, argOf, UNKNOWN } from "./words.ts";
import { SHELL, unwrap } from "./wrappers.ts";

/** `Scope` is what a shell remembers between commands, such as its directory. A subshell gets a copy. */
interface Visitor<Scope> {
  enter?(node: SyntaxNode): void;
  /** Called after the node's children, so a `$(…)` comes before the command that uses it. */
  leave(node: SyntaxNode, scope: Scope): void;
}

/** These only pass output on. Not `head`: it closes the pipe early, which many programs report as an error. */
export const FILTER = /^(tail|tee|cat|ts|sponge)$/;

const SUBSHELLS = new Set(["Subshell", "CommandExpansion", "ProcessSubstitution"]);
/** The parser computes these on demand, so they are not among a node's own values. */
const LAZY = ["parts", "script", "value", "index", "expression", "initialize", "test", "update"];

/** Visits every node of a script in the order in which the shell would run them. */
export function walkScript<Scope extends object>(code: string, start: Scope, visitor: Visitor<Scope>): void {
  function walk(value: unknown, outer: Scope): void {
    if (typeof value !== "object" || value === null) return;
    if (Array.isArray(value)) {
      for (const item of value) walk(item, outer);
      return;
    }
    const node = isNode(value) ? value : undefined;
    const scope = node && SUBSHELLS.has(node.type) ? { ...outer } : outer;
    if (node) visitor.enter?.(node);
    const own = Object.keys(value);
    for (const key of own) walk(Reflect.get(value, key), scope);
    for (const key of LAZY) if (key in value && !own.includes(key)) walk(Reflect.get(value, key), scope);
    if (node) visitor.leave(node, scope);
  }
  walk(parse(code), start);
}

export function wordsOf({ name, args }: Command): Arg[] {
  return (name ? [name, ...args] : []).map((word) => (word.type === "Word" ? argOf(word) : UNKNOWN));
}

/** The code that a command gives to `sh -c`, wherever the shell stands among its words. */
export function inlineScript(words: Arg[]): string | undefined {
  const at = words.findIndex(({ text }) => SHELL.test(basename(text)));
  const script = at < 0 ? undefined : unwrap(basename(words[at]?.text ?? ""), words.slice(at + 1))?.script;
  return script === "stdin" || script === UNKNOWN ? undefined : script?.text;
}

/** `/bin/bash -lc 'npm test'` is `npm test`, as the model wrote it. Any other command is returned as it is. */
export function withoutShell(line: string): string {
  if (!/^\S*sh -l?c /.test(line)) return line;
  const [first, ...others] = parse(line).commands;
  const command = others.length === 0 ? first?.command : undefined;
  return (command?.type === "Command" ? inlineScript(wordsOf(command)) : undefined) ?? line;
}

function isNode(value: object): value is SyntaxNode {
  return "type" in value;
}
