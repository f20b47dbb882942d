import type { AssistantMessage, Message } from "./model.ts";

/**
 * A history holds things that only their maker accepts: reasoning that is signed for one model, one account or the
 * exact messages before it, and call ids in one vendor's format. Pruning or a change of model spoils them. This gives
 * the history with the `spoiled` replies, and their results, in a form that every provider takes.
 */
export function portable(messages: Message[], spoiled: WeakSet<Message>): Message[] {
  let ids = new Map<string, string>();
  return messages.map((message, index) => {
    if (message.role === "user") return message;
    if (message.role === "tool") {
      const content = message.content.map((part) =>
        part.type === "tool-result" ? { ...part, toolCallId: ids.get(part.toolCallId) ?? part.toolCallId } : part,
      );
      return { ...message, content };
    }
    ids = new Map();
    if (!spoiled.has(message)) return message;
    const content = message.content.flatMap((part, at): AssistantMessage["content"] => {
      if (part.type === "text") return [{ type: "text", text: part.text }];
      if (part.type !== "tool-call") return [];
      // Mistral's rule is the strictest: nine letters or digits.
      const toolCallId = index.toString(36).padStart(6, "0") + at.toString(36).padStart(3, "0");
      ids.set(part.toolCallId, toolCallId);
      return [{ type: "tool-call", toolCallId, toolName: part.toolName, input: part.input }];
    });
    return { role: "assistant", content };
  });
}
