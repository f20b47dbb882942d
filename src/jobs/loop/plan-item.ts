// What the readers of Markdown and JSON plans share.
import type { PlanItem } from "../../core/judge.ts";

export interface ListedItem extends PlanItem {
  /** As the file says. */
  ticked: boolean;
  /** The keys of the items that must be done first. */
  after: string[];
  /** `file:line` */
  place: string;
  /** Where a Markdown plan gives its checks, from 0. */
  checkLines?: number[];
  /** On what reads like a check, and is none. */
  warnings?: string[];
}

export function allOf(commands: string[]): string | undefined {
  const inParentheses = (command: string) => (/#|<</.test(command) ? `(${command}\n)` : `(${command})`);
  return commands.length > 1
    ? commands.map((command) => inParentheses(command.replace(/^\(/, " ("))).join(" && ")
    : commands[0];
}

/** Items of one name are told apart by their order. */
export function uniqueKeys(): (name: string) => string {
  const counts = new Map<string, number>();
  return (name) => {
    const key = name.normalize("NFC").toLowerCase().replace(/\s+/g, " ");
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return `${key}#${counts.get(key)}`;
  };
}
