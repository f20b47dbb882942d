import { formatDuration } from "../../core/duration.ts";
import { count } from "../../core/text.ts";
import { type Message, type Model, ModelError, type Reply } from "../../models/model.ts";
import type { Context } from "./context/context.ts";
import type { Conversation } from "./conversation.ts";
import { CUT_CALL, CUT_REPLY, EMPTY_REPLY, REPETITION_WARNING } from "./nudges.ts";
import { RepetitionGuard } from "./repetition.ts";
import type { CallResult, Emit, Toolbox } from "./toolbox.ts";

/** What one agent thinks with. */
export interface Mind {
  model: Model;
  context: Context;
  conversation: Conversation;
  toolbox: Toolbox;
  emit: Emit;
}

export interface Budget {
  iterations: number;
  signal: AbortSignal;
  /** Asked after each round of tools, to hand control back before the model has answered. */
  pause?(): boolean;
}

export type Outcome = { kind: "answered"; text: string } | { kind: "paused" } | { kind: "gave-up"; reason: string };

/** Reason, act, observe, until the model answers without calling a tool. Throws a `ModelError` or the signal's reason. */
export async function react(mind: Mind, { iterations, signal, pause }: Budget): Promise<Outcome> {
  const { conversation, toolbox, emit } = mind;
  const guard = new RepetitionGuard();
  /** The start of an answer that reached the output limit. */
  let begun = "";
  let wasSilent = false;
  for (let iteration = 0; iteration < iterations; iteration++) {
    const reply = await think(mind, signal);
    if (reply.message.content.length > 0) conversation.append(reply.message);
    const silent = reply.calls.length === 0 && !reply.truncated && !(begun + reply.text).trim();
    if (silent && wasSilent) return { kind: "gave-up", reason: "its model replied with nothing, twice" };
    wasSilent = silent;
    if (reply.calls.length === 0) {
      if (!silent && !reply.truncated) return { kind: "answered", text: begun + reply.text };
      begun += reply.text;
      conversation.say(silent ? EMPTY_REPLY : CUT_REPLY);
      continue;
    }

    begun = "";
    const results = await toolbox.run(reply.calls, signal, emit);
    const repeats = results.map(({ call, output }) => guard.note(call.name, call.input, output));
    const notes = results.map(({ malformed }, i) => {
      return (malformed && reply.truncated ? CUT_CALL : "") + (repeats[i] === "fine" ? "" : REPETITION_WARNING);
    });
    conversation.append({ role: "tool", content: results.map((result, i) => resultPart(result, notes[i])) });
    signal.throwIfAborted();
    if (pause?.()) return { kind: "paused" };
    if (repeats.every((repeat) => repeat === "stop"))
      return { kind: "gave-up", reason: "it kept making the same call with the same result" };
  }
  return { kind: "gave-up", reason: `it used up its budget of ${count(iterations, "iteration")}` };
}

/** One reply, making room first if the window is nearly full, and once more if the provider finds that it is. */
async function think(mind: Mind, signal: AbortSignal): Promise<Reply> {
  signal.throwIfAborted();
  if (await mind.context.isFull(mind.conversation.messages, mind.model)) await compact(mind, false, signal);
  try {
    return await streamReply(mind, signal);
  } catch (error) {
    if (!(error instanceof ModelError && error.fault === "context-overflow")) throw error;
    await compact(mind, true, signal);
    return streamReply(mind, signal);
  }
}

export async function compact(
  { context, conversation, model, emit }: Mind,
  force: boolean,
  signal: AbortSignal,
): Promise<void> {
  const { history, usage, description } = await context.compact(conversation.messages, model, force, signal);
  conversation.replace(history);
  if (usage) emit({ type: "usage", ...usage });
  emit({ type: "notice", text: description });
}

async function streamReply({ context, conversation, model, emit }: Mind, signal: AbortSignal): Promise<Reply> {
  for await (const event of model.stream(await context.request(conversation.messages, model), signal)) {
    switch (event.type) {
      case "text-delta":
        emit(event);
        break;
      case "retry":
        emit({ type: "text-void" });
        emit({ type: "notice", text: `${event.cause}; trying again in ${formatDuration(event.waitMs)}` });
        break;
      case "reply":
        context.observe(event.usage);
        if (event.text) emit({ type: "text", text: event.text });
        emit({ type: "usage", ...event.usage });
        return event;
    }
  }
  throw new ModelError("unreachable", `${model.provider} ended its stream without a reply.`);
}

function resultPart(
  { call, output, failed }: CallResult,
  note = "",
): Extract<Message, { role: "tool" }>["content"][number] {
  return {
    type: "tool-result",
    toolCallId: call.id,
    toolName: call.name,
    output: { type: failed ? "error-text" : "text", value: output + note },
  };
}
