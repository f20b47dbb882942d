import { text } from "node:stream/consumers";
import { type Command, Option } from "commander";
import { UsageError } from "../core/errors.ts";
import { MODES, type Mode } from "../core/permission.ts";
import { openAssistant } from "../daemon/assistant.ts";
import { AskView } from "./ask-view.ts";
import { listenForInterrupt } from "./interrupt.ts";
import { askOnTerminal } from "./questions.ts";

interface Flags {
  provider?: string;
  model?: string;
  permissionMode?: Mode;
  sandbox: boolean;
  continue?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .argument("[task...]", 'what to do; "-" reads it from stdin')
    .option("--provider <name>", "the model's provider (default: anthropic)")
    .option("--model <name>", "the model")
    .addOption(
      new Option("--permission-mode <mode>", "what may be done without asking (default: normal)").choices(MODES),
    )
    .option("--no-sandbox", "let commands that nobody approved run outside a sandbox")
    .option("-c, --continue", "go on with the latest conversation here, or finish the turn that was cut off")
    .option("--json", "print a summary object at the end")
    .action(ask);
}

async function ask(words: string[], flags: Flags): Promise<void> {
  const task = (words.join(" ") === "-" ? await text(process.stdin) : words.join(" ")).trim();
  if (!task && !flags.continue) throw new UsageError('Say what to do: pawl ask "fix the failing test"');
  const { provider, model, permissionMode: mode, sandbox } = flags;
  const settings = {
    cwd: process.cwd(),
    env: process.env,
    provider,
    model,
    mode,
    sandbox,
    resume: flags.continue ? "latest" : undefined,
  };

  const view = new AskView(flags.json ?? false);
  const someoneIsThere = process.stdin.isTTY && process.stderr.isTTY;
  const { id, conversation, responder } = await openAssistant(settings, {
    emit: (event) => view.show(event),
    ask: someoneIsThere ? askOnTerminal : undefined,
  });
  const interrupt = listenForInterrupt();
  try {
    if (!task && !conversation.unfinished)
      throw new UsageError('The last turn here is finished. Say what comes next: pawl ask --continue "…"');
    const result = conversation.unfinished
      ? await responder.resume(interrupt.signal, task || undefined)
      : await responder.prompt(task, interrupt.signal);
    view.finish(id, result);
    process.exitCode = interrupt.exitCode() ?? (result.ending.reason === "completed" ? 0 : 1);
  } finally {
    await responder.close();
    interrupt.dispose();
  }
}
