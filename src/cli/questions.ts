import { on } from "node:events";
import { createInterface } from "node:readline";
import type { AskPermission } from "../core/permission.ts";
import { joinLines } from "../core/text.ts";
import { printable } from "../platform/terminal-text.ts";

/** Whether someone is there to answer. */
export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

export const isYes = (answer: string) => /^y(es)?$/i.test(answer);

/** Questions on stderr. Answers may be typed or piped, and the end of input is a no. */
export function questions() {
  const reader = createInterface({ input: process.stdin });
  const answers = on(reader, "line", { close: ["close"] });
  const close = () => reader.close();

  async function ask(question: string, signal = new AbortController().signal): Promise<string> {
    signal.throwIfAborted();
    signal.addEventListener("abort", close);
    process.stderr.write(`${printable(question)} `);
    const { done, value } = await answers.next();
    signal.removeEventListener("abort", close);
    if (done || !process.stdin.isTTY) process.stderr.write("\n");
    signal.throwIfAborted();
    return done ? "no" : String(value).trim();
  }

  const confirm = async (question: string, signal: AbortSignal) =>
    /^(y|yes|)$/i.test(await ask(`${question} [Y/n]`, signal));

  /** The index of one of so many `numbered` choices, or undefined for a no. An empty answer means `usual`. */
  async function choose(question: string, choices: number, usual?: number, signal?: AbortSignal) {
    for (;;) {
      const answer = await ask(`${question} (1-${choices})?${usual ? ` [${usual}]` : ""}`, signal);
      if (/^(no?|q)$/i.test(answer)) return undefined;
      const n = Number(answer || usual);
      if (Number.isInteger(n) && n >= 1 && n <= choices) return n - 1;
    }
  }
  return { ask, confirm, choose, close };
}

export function numbered(choices: string[]): string {
  return joinLines(choices.map((choice, index) => `${String(index + 1).padStart(3)}  ${choice}`));
}

/** For a command that has only one question. */
export function askOnce(question: string, signal?: AbortSignal): Promise<string> {
  const user = questions();
  return user.ask(question, signal).finally(user.close);
}

export const askOnTerminal: AskPermission = async ({ tool, level, subject, reason, diff, always }, signal) => {
  const choices = ["y", ...(always ? [`a for always: ${always}`] : []), "n, or say why not"].join(" / ");
  const question = joinLines([`${tool}: ${subject}`, diff, `${level}: ${reason}`, `Allow? [${choices}]`]);
  const answer = await askOnce(question, signal);
  if (isYes(answer)) return { kind: "once" };
  if (always && /^a(lways)?$/i.test(answer)) return { kind: "always" };
  return { kind: "deny", reason: /^(no?)?$/i.test(answer) ? undefined : answer };
};
