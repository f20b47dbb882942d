import type { TurnResult } from "../agents/builtin/session.ts";
import { UsageError } from "../core/errors.ts";
import type { AssistantSettings, Listener } from "./assistant.ts";
import { DaemonClient } from "./client.ts";
import { checkDaemon } from "./launch.ts";

export interface OneTurn {
  settings: AssistantSettings;
  /** Empty to finish a turn that was cut off. */
  task: string;
  listener: Listener;
  signal: AbortSignal;
}

type Result = TurnResult & { conversation: string };

/** One turn of a conversation: in the daemon if one is running, since that is warm, and otherwise in this process. */
export async function takeOneTurn(turn: OneTurn): Promise<Result> {
  const client = await DaemonClient.connect(turn.settings.env);
  return client ? inDaemon(client, turn).finally(() => client.close()) : inProcess(turn);
}

async function inProcess({ settings, task, listener, signal }: OneTurn): Promise<Result> {
  const { openAssistant } = await import("./assistant.ts");
  const { id, conversation, responder } = await openAssistant(settings, listener);
  try {
    if (!conversation.unfinished) requireTask(task);
    const result = await (conversation.unfinished
      ? responder.resume(signal, task || undefined)
      : responder.prompt(task, signal));
    return { ...result, conversation: id };
  } finally {
    await responder.close();
  }
}

async function inDaemon(client: DaemonClient, { settings, task, listener, signal }: OneTurn): Promise<Result> {
  await checkDaemon(client, (text) => listener.emit({ type: "notice", text, warning: true }));
  const { id: chat, status } = await client.call("chat.open", {
    ...settings,
    unattended: !listener.ask,
    transient: true,
  });
  if (status === "working" || status === "asking")
    throw new UsageError("The latest conversation here is in the middle of a turn. Watch it with: pawl");
  if (status === "idle") requireTask(task);

  const ended = new Promise<TurnResult>((resolve, reject) => {
    client.closed.then(() => reject(client.lost()));
    client.onEvent(({ event }) => {
      if (event.type === "turn-end") {
        listener.emit({ type: "end", ending: event.ending });
        resolve(event);
      } else if (event.type === "question") {
        const { callId } = event.question;
        listener
          .ask?.(event.question, signal)
          .then((answer) => client.call("permission.respond", { chat, callId, answer }))
          .catch(() => {}); // Cancelled or disconnected, and the turn's end says which.
      } else if (event.type !== "prompt" && event.type !== "question-closed" && event.type !== "state") {
        listener.emit(event);
      }
    });
  });
  const start = async () => {
    await client.call("chat.attach", { chat, replay: false });
    await (status === "unfinished"
      ? client.call("chat.resume", { chat, note: task || undefined })
      : client.call("chat.prompt", { chat, text: task }));
    const cancel = () => client.call("chat.cancel", { chat }).catch(() => {});
    if (signal.aborted) await cancel();
    else signal.addEventListener("abort", cancel);
  };
  const [{ ending, answer }] = await Promise.all([ended, start()]);
  // So that the conversation is closed, and can be continued, by the time this command has ended.
  await client.call("chat.detach", { chat }).catch(() => {});
  return { ending, answer, conversation: chat };
}

function requireTask(task: string): void {
  if (!task) throw new UsageError('The last turn here is finished. Say what comes next: pawl ask --continue "…"');
}
