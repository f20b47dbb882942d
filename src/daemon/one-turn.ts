import type { TurnResult } from "../agents/builtin/session.ts";
import { UsageError } from "../core/errors.ts";
import type { AssistantListener } from "./assistant.ts";
import { checkDaemon, DaemonClient } from "./client.ts";
import type { AssistantSettings, Prompt } from "./protocol.ts";

export interface OneTurn {
  settings: AssistantSettings;
  /** Empty to finish a turn that was cut off. */
  task: string;
  attachments?: Prompt["attachments"];
  listener: AssistantListener;
  signal: AbortSignal;
  /** Called as soon as the turn has ended, before it is learned from. */
  finish(conversation: string, result: TurnResult): void;
}

/** One turn of a conversation: in the daemon if one is running, since that is warm, and otherwise in this process. */
export async function takeOneTurn(turn: OneTurn): Promise<TurnResult> {
  const client = await DaemonClient.connect(turn.settings.env);
  return client ? inDaemon(client, turn).finally(() => client.close()) : inProcess(turn);
}

async function inProcess(turn: OneTurn): Promise<TurnResult> {
  const { settings, task, attachments, listener, signal, finish } = turn;
  const { openAssistant } = await import("./assistant.ts");
  const assistant = await openAssistant(settings, listener);
  const { id, conversation } = assistant;
  try {
    if (!conversation.unfinished) requireTask(task);
    const result = await (conversation.unfinished
      ? assistant.resume(signal, task, attachments)
      : assistant.prompt(task, signal, attachments));
    finish(id, result);
    return result;
  } finally {
    await assistant.close();
  }
}

async function inDaemon(client: DaemonClient, turn: OneTurn): Promise<TurnResult> {
  const { settings, task, attachments, listener, signal, finish } = turn;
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
      } else if (
        event.type !== "prompt" &&
        event.type !== "steer" &&
        event.type !== "question-closed" &&
        event.type !== "state"
      ) {
        listener.emit(event);
      }
    });
  });
  const start = async () => {
    await client.call("chat.attach", { chat, replay: false });
    await (status === "unfinished"
      ? client.call("chat.resume", { chat, note: task, attachments })
      : client.call("chat.prompt", { chat, text: task, attachments }));
    const cancel = () => client.call("chat.cancel", { chat }).catch(() => {});
    if (signal.aborted) await cancel();
    else signal.addEventListener("abort", cancel);
  };
  const [result] = await Promise.all([ended, start()]);
  finish(chat, result);
  // So that new wishes are shown, and the conversation can be continued, by the time this command has ended.
  await client.call("chat.detach", { chat }).catch(() => {});
  return result;
}

function requireTask(task: string): void {
  if (!task) throw new UsageError('The last turn here is finished. Say what comes next: pawl ask --continue "…"');
}
