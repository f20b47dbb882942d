import { type Command, Option } from "commander";
import { CONVERSATION_FORMATS, type Program, savedConversations } from "../agents/saved-conversations.ts";
import { count, formatCost, oneLine } from "../core/text.ts";
import { addCost } from "../core/trace.ts";
import { chooseReader, estimateTokens, replyOf } from "../jobs/learn/reader.ts";
import { RepeatedWishes } from "../jobs/learn/repeated-wishes.ts";
import { Wishes } from "../learning/wishes/wishes.ts";
import type { Workspace } from "../platform/workspace.ts";
import { untilInterrupted } from "./interrupt.ts";
import { withLessons } from "./memory/shared.ts";
import { note, print, printJson, warn } from "./print.ts";
import { isYes, questions } from "./questions.ts";
import { nonEmpty } from "./run-flags.ts";

const PROGRAMS = Object.keys(CONVERSATION_FORMATS) as Program[];

interface Flags {
  from?: Program;
  model?: string;
  yes?: boolean;
  json?: boolean;
}

interface Context {
  workspace: Workspace;
  repeated: RepeatedWishes;
  flags: Flags;
  ask(question: string): Promise<string>;
  signal: AbortSignal;
}

export function define(command: Command): void {
  command
    .addOption(new Option("--from <program>", "read only this program's conversations").choices(PROGRAMS))
    .option("--model <provider/model>", "the model that reads them (default: the selected one)", nonEmpty)
    .option("-y, --yes", "send the messages and remember what is found, without asking")
    .option("--json", "print the result as an object")
    .action((flags: Flags) =>
      withLessons(async (store, workspace) => {
        const wishes = new Wishes(workspace, store, { say: flags.json ? note : print, warn });
        const repeated = new RepeatedWishes(workspace, wishes);
        const user = flags.yes ? undefined : questions();
        await untilInterrupted(async (signal) => {
          const ask = async (question: string) => (user ? user.ask(question, signal) : "yes");
          const context = { workspace, repeated, flags, ask, signal };
          const read = await readNew(context);
          const proposals = read ? await propose(context, wishes) : [];
          if (flags.json) printJson({ messages: 0, costUsd: null, ...read, proposals });
        }).finally(() => {
          for (const part of [user, repeated, wishes]) part?.close();
        });
      }),
    );
}

/** Undefined if the user says no. */
async function readNew({ workspace, repeated, flags, ask, signal }: Context) {
  const programs = flags.from ? [flags.from] : PROGRAMS;
  const conversations = [];
  for (const program of programs) {
    const found = await savedConversations(workspace, program, repeated.wasRead);
    const fresh = count(found.filter(({ statements }) => statements.length > 0).length, "conversation");
    const folder = CONVERSATION_FORMATS[program].folder(workspace.env);
    note(`${program}: ${fresh} of this workspace with new messages, in ${folder}`);
    conversations.push(...found);
  }
  const batches = repeated.batches(conversations.flatMap(({ statements }) => statements));
  const messages = batches.flat().length;
  let costUsd: number | null = null;
  if (messages > 0) {
    const used = [...new Set(conversations.map(({ program }) => program))];
    const { reflector, name, price } = await chooseReader(workspace, flags.model, used);
    const tokens = estimateTokens(batches.map((batch) => repeated.question(batch)));
    note(
      `To read: ${count(messages, "message")} that you typed, with secrets masked. No answer or tool output is sent.`,
    );
    note(
      `To send: about ${tokens} tokens in ${count(batches.length, "request")}, with your stored wishes, to ${name}.`,
    );
    note(`Cost: ${await price(tokens, batches.length)}.`);
    if (!isYes(await ask("Send them? [y/N]"))) return void note("Nothing was sent.");
    for (const [at, batch] of batches.entries()) {
      if (batches.length > 1) note(`Request ${at + 1} of ${batches.length}`);
      const reply = await replyOf(reflector, repeated.question(batch), signal, (spent) => {
        costUsd = addCost(costUsd, spent.costUsd);
      });
      repeated.count(batch, reply);
    }
    note(`Read ${count(messages, "message")} (cost ${formatCost(costUsd)}).`);
  }
  repeated.markRead(conversations.map(({ version }) => version));
  return { messages, costUsd };
}

async function propose({ repeated, ask }: Context, wishes: Wishes) {
  const proposals = [];
  for (const { text, quote, times } of repeated.proposals()) {
    note(`\nYou said this ${times} times, as in "${oneLine(quote)}":\n  ${oneLine(text, Infinity)}`);
    const answer = await ask("Remember it? [y/N/never]");
    const remembered = isYes(answer);
    if (remembered) await wishes.store(text, quote);
    if (remembered || /^never$/i.test(answer)) repeated.settle(text);
    proposals.push({ text, times, remembered });
  }
  if (proposals.length === 0) note("Nothing new was said more than once.");
  return proposals;
}
