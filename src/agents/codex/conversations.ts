import { readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import type { ConversationFormat } from "../conversation-format.ts";
import { codexHome } from "./session-log.ts";

/** A sub-agent's source is an object, and its messages are another agent's. */
const Meta = z.object({ payload: z.object({ cwd: z.string(), source: z.string().optional() }) });

/** Only these events are the user's. A `response_item` in the user's role may be instructions or a command's output. */
const Entry = z.object({
  type: z.literal("event_msg"),
  timestamp: z.string(),
  payload: z.discriminatedUnion("type", [
    z.object({
      type: z.literal("item_completed"),
      item: z.object({
        type: z.literal("UserMessage"),
        id: z.string(),
        content: z.array(z.object({ text: z.string().optional() })),
      }),
    }),
    // As version 0.63 writes it.
    z.object({ type: z.literal("user_message"), message: z.string() }),
  ]),
});

/** Pawl's own chat through a subscription repeats the agent's answers and the lessons in its prompts. */
const FROM_PAWL = /^The conversation so far:\n|\n<pawl>\n/;

export const codexConversations: ConversationFormat = {
  folder: (env) => join(codexHome(env), "sessions"),
  files: (folder) => readdirSync(folder, { recursive: true, encoding: "utf8" }).map((file) => join(folder, file)),
  cwdOf: (line) => parseJson(Meta, line)?.payload.cwd ?? null,
  statementOf(line) {
    const entry = /"(UserMessage|user_message)"/.test(line) ? parseJson(Entry, line) : undefined;
    if (!entry) return undefined;
    const { timestamp: at, payload } = entry;
    const [id, text] =
      payload.type === "user_message"
        ? [at, payload.message]
        : [payload.item.id, payload.item.content.flatMap(({ text }) => text ?? []).join("\n")];
    return FROM_PAWL.test(text) ? undefined : { id, at, kind: "message", text };
  },
};
