// What /loop and /optimize share.
import { UsageError } from "../../../core/errors.ts";
import { shellQuote } from "../../../core/text.ts";
import type { ChatState } from "../../../daemon/protocol.ts";
import { isSubscription, SUBSCRIPTIONS } from "../../../models/providers.ts";
import type { ChatClient } from "../chat-client.ts";
import type { DetachedRun } from "../detached-run.ts";
import { drawPatch } from "../widgets/diff.ts";
import { notice } from "../widgets/messages.ts";
import { type CommandContext, pawlCommand } from "./command.ts";

/** Carries out `show [N]`, `drop N`, `merge` or `stop`. Returns false if the argument is none of these. */
export async function actOnRun(
  { client, screen }: CommandContext,
  run: DetachedRun,
  argument: string,
): Promise<boolean> {
  const [, action, number] = /^(show|drop|merge|stop)(?:\s+(\d+(?:\.\d+)?))?$/.exec(argument.toLowerCase()) ?? [];
  if (!action) return false;
  if (number && (action === "merge" || action === "stop"))
    throw new UsageError(`/${run.kind} ${action} takes no number.`);
  if (action === "stop" && run.cancelStart()) return true;

  const { branch, attempts } = await run.current();
  const pawl = (...args: string[]) =>
    client.chat("chat.shell", { command: pawlCommand(...args), title: `pawl ${args.join(" ")}` });
  const chosen = () => {
    const found = attempts.findLast(({ n, verdict, dropped }) =>
      number ? n === Number.parseInt(number, 10) : verdict.status === "kept" && dropped === undefined,
    );
    if (!found) throw new UsageError(number ? `${run.name} has no number ${number}.` : `${run.name} has kept nothing.`);
    return found;
  };

  if (action === "stop") await pawl("stop", run.name);
  else if (action === "merge") {
    chosen();
    await client.chat("chat.shell", { command: `git merge --no-edit ${shellQuote(branch)}` });
  } else if (action === "drop") {
    if (run.kind === "loop") throw new UsageError("A loop's iterations build on each other, so none can be dropped.");
    if (!number) throw new UsageError("Say which keep to drop: /optimize drop N");
    await pawl("experiment", "drop", number, run.name);
  } else {
    const { n, base, commit } = chosen();
    const patch = await run.workspace.repository?.git.run(["diff-tree", "-p", base, commit]);
    screen.show(patch ? drawPatch(patch) : notice(`Number ${n} changed nothing.`));
  }
  return true;
}

/** The chat's own model and sandbox setting, unless the user's `flags` name an agent. */
export async function inheritedFlags(client: ChatClient, flags: string): Promise<string[]> {
  return [
    ...(/(^|\s)--agent(-command)?(\s|=)/.test(flags) ? [] : ["--agent", agentOf(await client.current())]),
    ...(client.settings.sandbox === false ? ["--no-sandbox"] : []),
  ];
}

function agentOf({ provider, model }: ChatState): string {
  if (!isSubscription(provider)) return `pawl:${provider}/${model}`;
  return SUBSCRIPTIONS[provider].agent + (model === "default" ? "" : `:${model}`);
}
