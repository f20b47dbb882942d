import type { Agent, Turn } from "../agents/agent.ts";
import type { Attachment } from "../agents/builtin/attachments.ts";
import { pawlNote, type Recall } from "../agents/builtin/context/request-message.ts";
import type { Conversation } from "../agents/builtin/conversation.ts";
import type { TurnResult } from "../agents/builtin/session.ts";
import { clip } from "../core/text.ts";
import type { Ending, LiveEvent } from "../core/trace.ts";

const HISTORY_LIMIT = 40_000;

/** What answers: the built-in agent, or the program that serves a subscription. */
export interface Responder {
  prompt(request: string, signal: AbortSignal, attachments: Attachment[]): Promise<TurnResult>;
  resume(signal: AbortSignal, note?: string, attachments?: Attachment[]): Promise<TurnResult>;
}

/** Holds a conversation through an agent CLI. It starts afresh each turn, so its prompt repeats the conversation. */
export class ExternalAgent implements Responder {
  constructor(
    private readonly agent: Agent,
    private readonly conversation: Conversation,
    private readonly turn: Omit<Turn, "prompt" | "signal">,
    private readonly hooks: { emit(event: LiveEvent): void; recall: Recall },
  ) {}

  async prompt(typed: string, signal: AbortSignal, attachments: Attachment[] = []): Promise<TurnResult> {
    const request = [typed, ...attachments.flatMap((part) => (part.type === "text" ? part.text : []))].join("\n\n");
    const { conversation } = this;
    const { emit, recall } = this.hooks;
    const { text: lessons } = await recall(typed);
    const said = conversation.messages.flatMap(({ role, content }) =>
      content.flatMap((part) => (part.type === "text" ? `${role}: ${part.text}` : [])),
    );
    const earlier = clip(said.join("\n\n"), HISTORY_LIMIT, 0.2);
    conversation.say(request);

    let answer = "";
    let ending: Ending = { reason: "interrupted" };
    const asked = earlier ? `The conversation so far:\n\n${earlier}\n\nThe user now says:\n\n${request}` : request;
    const prompt = lessons ? `${asked}\n\n${pawlNote([lessons])}` : asked;
    for await (const event of this.agent.run({ ...this.turn, prompt, signal })) {
      if (event.type === "text") answer = event.text;
      if (event.type === "end") ending = event.ending.reason === "denied" ? { reason: "completed" } : event.ending;
      else emit(event);
    }
    if (answer) conversation.append({ role: "assistant", content: [{ type: "text", text: answer }] });
    emit({ type: "end", ending });
    return { ending, answer };
  }

  resume(signal: AbortSignal, note = "Go on.", attachments: Attachment[] = []): Promise<TurnResult> {
    return this.prompt(note, signal, attachments);
  }
}
