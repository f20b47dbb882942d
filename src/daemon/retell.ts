import type { Message } from "../models/model.ts";
import type { ChatEvent } from "./protocol.ts";

/** What Pawl adds to the user's words, such as lessons. */
const ADDITIONS = /\n\n<pawl>\n.*<\/pawl>$/s;

/** The events that would have led to these messages, for a conversation that was held without the daemon. */
export function* retell(messages: Message[]): Generator<ChatEvent> {
  for (const message of messages) {
    const parts = message.content;
    if (message.role === "user") {
      const [words] = message.content;
      yield { type: "prompt", text: words?.type === "text" ? words.text.replace(ADDITIONS, "") : "" };
      continue;
    }
    let answer = "";
    for (const part of parts) {
      if (part.type === "text") {
        answer += part.text;
        yield { type: "text", text: part.text };
      } else if (part.type === "tool-call") {
        const { toolCallId: id, toolName: tool, input } = part;
        yield { type: "tool-call", id, tool, input, command: textAt(input, "command"), path: textAt(input, "path") };
      } else if (part.type === "tool-result") {
        const failed = part.output.type.startsWith("error");
        yield { type: "tool-result", id: part.toolCallId, output: textAt(part.output, "value") ?? "", failed };
      }
    }
    if (message.role === "assistant" && !parts.some(({ type }) => type === "tool-call")) {
      yield { type: "turn-end", ending: { reason: "completed" }, answer };
    }
  }
}

function textAt(object: unknown, key: string): string | undefined {
  const value: unknown = Reflect.get(Object(object), key);
  return typeof value === "string" ? value : undefined;
}
