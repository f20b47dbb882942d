import { readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import { claudeHome } from "../claude-settings.ts";
import type { ConversationFormat } from "../conversation-format.ts";

/** A longer folder name is cut here, and gets a hash. */
const LONGEST_NAME = 200;
/** It files these as the user's: shell commands, their output, slash commands, notifications, what an editor shows. */
const NOT_TYPED = /^\s*(<[a-z]+[-_][\w-]+[ >]|\[Request interrupted)/;

const Content = z.union([z.string(), z.array(z.object({ type: z.string(), text: z.string().optional() }))]);
const Origin = z.object({ kind: z.literal("human") }).optional();
const no = z.literal(false).optional();
const common = { uuid: z.string(), timestamp: z.string(), isSidechain: no, isMeta: no, isCompactSummary: no };

const Entry = z.discriminatedUnion("type", [
  z.object({
    ...common,
    type: z.literal("user"),
    origin: Origin,
    message: z.object({ content: Content }),
    /** The reason for a denial. The result's text has it too, but a tool could print the same. */
    userFeedback: z.string().optional(),
  }),
  z.object({
    ...common,
    type: z.literal("attachment"),
    attachment: z.object({
      type: z.literal("queued_command"),
      commandMode: z.literal("prompt").optional(),
      origin: Origin,
      prompt: Content,
    }),
  }),
]);

export const claudeConversations: ConversationFormat = {
  folder: (env) => join(claudeHome(env), "projects"),
  files(folder, roots) {
    const names = roots.map((root) => root.replace(/[^a-z\d]/gi, "-").slice(0, LONGEST_NAME));
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && names.some((name) => `${entry.name}-`.startsWith(`${name}-`)))
      .flatMap(({ name }) => readdirSync(join(folder, name)).map((file) => join(folder, name, file)));
  },
  cwdOf: (line) => parseJson(z.object({ cwd: z.string() }), line)?.cwd,
  statementOf(line) {
    const entry = /"(user|queued_command)"/.test(line) ? parseJson(Entry, line) : undefined;
    if (!entry) return undefined;
    const saved = { id: entry.uuid, at: entry.timestamp };
    if (entry.type === "attachment") return { ...saved, kind: "steering", text: typedIn(entry.attachment.prompt) };
    if (entry.userFeedback) return { ...saved, kind: "denial", text: entry.userFeedback };
    return { ...saved, kind: "message", text: typedIn(entry.message.content) };
  },
};

function typedIn(content: z.infer<typeof Content>): string {
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
  if (parts.some(({ type }) => type === "tool_result")) return "";
  return parts.flatMap(({ text }) => (text && !NOT_TYPED.test(text) ? text : [])).join("\n");
}
