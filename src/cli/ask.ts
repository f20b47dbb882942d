import { fstatSync } from "node:fs";
import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { UsageError } from "../core/errors.ts";
import { wholeCharacters } from "../core/text.ts";
import { takeOneTurn } from "../daemon/one-turn.ts";
import { AskView } from "./ask-view.ts";
import { addChatFlags, type ChatFlags, settingsOf } from "./chat-settings.ts";
import { listenForInterrupt } from "./interrupt.ts";
import { note, warn } from "./print.ts";
import { askOnTerminal, canAsk } from "./questions.ts";
import { withSetupAdvice } from "./setup-advice.ts";

/** Within what a message takes of attached text. */
const STDIN_CHARACTERS = 100_000;

interface Flags extends ChatFlags {
  provider?: string;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .argument("[task...]", 'what to do; "-" reads it from stdin, and a "-" after it attaches stdin')
    .option("--provider <name>", "the model's provider (default: anthropic)");
  addChatFlags(command).option("--json", "print a summary object at the end").action(ask);
}

async function ask(words: string[], flags: Flags): Promise<void> {
  const readsStdin = words.at(-1) === "-";
  const typed = (readsStdin ? words.slice(0, -1) : words).join(" ").trim();
  const piped = readsStdin && !typed;
  const task = piped ? (await text(process.stdin)).trim() : typed;
  if (!task && !flags.continue) throw new UsageError('Say what to do: pawl ask "fix the failing test"');
  if (!readsStdin && hasPipedInput()) note('Stdin is not read. To attach it, end with a dash: pawl ask "…" -');
  const attachments = readsStdin && !piped ? await attachStdin() : undefined;
  const view = new AskView(flags.json ?? false);
  const interrupt = listenForInterrupt();
  const result = await takeOneTurn({
    settings: { ...settingsOf(flags.provider, flags), piped },
    task,
    attachments,
    listener: {
      emit: (event) => view.show(event),
      ask: canAsk() ? askOnTerminal : undefined,
    },
    signal: interrupt.signal,
    finish: (conversation, result) => view.finish(conversation, result),
  })
    .catch((error) => {
      throw withSetupAdvice(error, (name) => `pawl ask --provider ${name} "…"`);
    })
    .finally(interrupt.dispose);
  if (result.ending.reason !== "completed") process.exitCode ??= 1;
}

/** A program that starts Pawl may hand it a socket as its pipe. */
function hasPipedInput(): boolean {
  const stdin = fstatSync(0);
  return stdin.isFIFO() || stdin.isSocket() || (stdin.isFile() && stdin.size > 0);
}

/** Of a long input only the two ends are kept, and most of the end, which is where a log says what went wrong. */
async function attachStdin(): Promise<{ name: string; text: string }[]> {
  let [head, tail, length] = ["", "", 0];
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    if (length === 0 && chunk.includes("\0")) {
      warn("Stdin is not attached: it is not UTF-8 text.");
      return [];
    }
    if (head.length < STDIN_CHARACTERS) head += chunk;
    tail = (tail + chunk).slice(-STDIN_CHARACTERS * 0.7);
    length += chunk.length;
  }
  if (length === 0) warn("Stdin is empty, so nothing is attached.");
  if (length <= STDIN_CHARACTERS) return length === 0 ? [] : [{ name: "stdin", text: head }];
  warn(`Stdin has ${length} characters. Only its start and its end are attached.`);
  const ends = `${head.slice(0, STDIN_CHARACTERS * 0.25)}\n[… ${length} characters in all …]\n${tail}`;
  return [{ name: "stdin", text: wholeCharacters(ends) }];
}
