import { hash } from "node:crypto";
import { formatDuration } from "../../core/duration.ts";
import { count } from "../../core/text.ts";
import type { Usage } from "../../core/trace.ts";
import { type Message, type Model, ModelError, type Reply } from "../../models/model.ts";
import { type Attachment, withoutImages } from "./attachments.ts";
import type { ContextWindow } from "./context/context.ts";
import type { Conversation } from "./conversation.ts";
import type { CallResult, Emit, Toolbox } from "./toolbox.ts";
import { withoutSpillPath } from "./tools/long-output.ts";

const EMPTY_REPLY = "Your reply was empty. Go on with the work, or give your answer.";

const CUT_REPLY = "Your reply reached the output limit. Go on from where it stopped.";

const CUT_CALL = "\n\n[Your reply reached the output limit, which cut this call short. Do it in smaller parts.]";

const REPETITION_WARNING =
  "\n\n[You have made this call before, with this result, and nothing has changed since. Try something else.]";

/** All that one agent, main or sub-agent, needs to take a step. */
export interface AgentState {
  model: Model;
  context: ContextWindow;
  conversation: Conversation;
  toolbox: Toolbox;
  emit: Emit;
  /** What the model is to be told before its next step, such as a message that the user has typed meanwhile. */
  updates?(signal: AbortSignal): Promise<Attachment[]>;
  /** Called when the history was summarised. */
  onCompact?(): void;
}

export interface ReactBudget {
  iterations: number;
  signal: AbortSignal;
  /** Asked after each round of tools, to hand control back before the model has answered. */
  pause?(): boolean;
}

export type ReactOutcome =
  /** `unmet` says which of Pawl's own checks still fails. */
  { kind: "answered"; text: string; unmet?: string } | { kind: "paused" } | { kind: "gave-up"; reason: string };

/** Reason, act, observe, until the model answers without calling a tool. Throws a `ModelError` or the signal's reason. */
export async function react(agent: AgentState, { iterations, signal, pause }: ReactBudget): Promise<ReactOutcome> {
  const { conversation, toolbox, emit } = agent;
  const guard = new RepetitionGuard();
  /** The start of an answer that reached the output limit. */
  let begun = "";
  let wasSilent = false;
  for (let iteration = 0; iteration < iterations; iteration++) {
    const reply = await nextReply(agent, signal);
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
    // Not every provider takes an image in a tool result, but all take one from the user.
    const content = [...results.flatMap(({ image }) => image ?? []), ...((await agent.updates?.(signal)) ?? [])];
    if (content.length > 0) conversation.append({ role: "user", content });
    if (pause?.()) return { kind: "paused" };
    if (repeats.every((repeat) => repeat === "stop"))
      return { kind: "gave-up", reason: "it kept making the same call with the same result" };
  }
  return { kind: "gave-up", reason: `it used up its budget of ${count(iterations, "iteration")}` };
}

/** One reply, making room first if the window is nearly full, and once more if the provider finds that it is. */
async function nextReply(agent: AgentState, signal: AbortSignal): Promise<Reply> {
  signal.throwIfAborted();
  if (await agent.context.isFull(agent.conversation.messages, agent.model)) await compact(agent, false, signal);
  try {
    return await streamReply(agent, signal);
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    if (error.fault === "context-overflow") await compact(agent, true, signal);
    else if (!dropRefusedImages(agent, error)) throw error;
    return streamReply(agent, signal);
  }
}

/** An image that stayed in the history would have every later request refused too. */
function dropRefusedImages({ conversation, emit }: AgentState, { fault, message }: ModelError): boolean {
  const history = fault === "bad-request" && withoutImages(conversation.messages);
  if (!history) return false;
  conversation.replace(history);
  emit({ type: "notice", text: `Going on without the images: ${message}`, warning: true });
  return true;
}

export async function compact(
  { context, conversation, model, emit, onCompact }: AgentState,
  force: boolean,
  signal: AbortSignal,
): Promise<void> {
  const spend = (usage: Usage) => emit({ type: "usage", ...usage });
  const { history, description } = await context.compact(conversation.messages, model, force, signal, spend);
  conversation.replace(history);
  onCompact?.();
  emit({ type: "notice", text: description });
}

async function streamReply({ context, conversation, model, emit }: AgentState, signal: AbortSignal): Promise<Reply> {
  for await (const event of model.stream(await context.request(conversation.messages, model), signal)) {
    switch (event.type) {
      case "text-delta":
      case "thinking-delta":
        emit(event);
        break;
      case "wasted":
        emit({ type: "usage", ...event.usage });
        break;
      case "retry":
        emit({ type: "text-void" });
        emit({ type: "notice", text: `${event.cause}; trying again in ${formatDuration(event.waitMs)}` });
        break;
      case "reply": {
        context.observe(event.usage);
        const thinking = event.message.content.flatMap((part) => (part.type === "reasoning" ? part.text : []));
        if (thinking.some(Boolean)) emit({ type: "thinking", text: thinking.join("\n\n").trim() });
        if (event.text) emit({ type: "text", text: event.text });
        emit({ type: "usage", ...event.usage });
        return event;
      }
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

const WARN_AT = 3;
const STOP_AT = 5;

/**
 * Spots a call that is made again and again with the same result while nothing new happens in between.
 * Any new call or result starts the count afresh, so testing after each new edit is never repetition.
 */
class RepetitionGuard {
  private readonly seen = new Set<string>();
  private readonly repeats = new Map<string, number>();

  note(name: string, input: string, output: string): "fine" | "warn" | "stop" {
    const key = hash("sha1", `${name}\0${input}\0${withoutSpillPath(output)}`, "base64");
    if (!this.seen.has(key)) this.repeats.clear();
    this.seen.add(key);
    const times = (this.repeats.get(key) ?? 0) + 1;
    this.repeats.set(key, times);
    return times >= STOP_AT ? "stop" : times >= WARN_AT ? "warn" : "fine";
  }
}
