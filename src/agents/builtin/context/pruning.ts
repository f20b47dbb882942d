import { clip } from "../../../core/text.ts";
import type { Message } from "../../../models/model.ts";

const RECENT_ROUNDS = 5;
const PRUNED_CHARACTERS = 400;
const HEAD_SHARE = 0.4;

/** A copy in which the results before `boundary` are stubs, and no later one takes over a quarter of the window. */
export function pruned(history: readonly Message[], boundary: number, window: number): Message[] {
  return history.map((message, index) => withResultsCut(message, index < boundary ? PRUNED_CHARACTERS : window));
}

/** Where the recent rounds begin. */
export function recentFrom(history: readonly Message[]): number {
  const replies = history.flatMap(({ role }, index) => (role === "assistant" ? index : []));
  return replies.at(-RECENT_ROUNDS) ?? 0;
}

/** Only results are cut: providers check reasoning against its signature, and models imitate their own calls. */
export function withResultsCut(message: Message, characters: number): Message {
  if (message.role !== "tool") return message;
  const content = message.content.map((part) => {
    if (part.type !== "tool-result" || (part.output.type !== "text" && part.output.type !== "error-text")) return part;
    return { ...part, output: { ...part.output, value: clip(part.output.value, characters, HEAD_SHARE) } };
  });
  return { ...message, content };
}
