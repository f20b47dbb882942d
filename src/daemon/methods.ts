import { isAbsolute } from "node:path";
import { ErrorCodes, ResponseError } from "vscode-jsonrpc/node";
import { z } from "zod";
import { findPromptFiles } from "../agents/builtin/customization/prompt-files.ts";
import { messageOf, PawlError, UsageError } from "../core/errors.ts";
import { MODES } from "../core/permission.ts";
import { oneLine } from "../core/text.ts";
import { Secrets } from "../platform/secrets.ts";
import type { ChatRegistry } from "./chat-registry.ts";
import type { ClientConnection } from "./connection.ts";
import type { Log } from "./log.ts";
import { type Health, type Method, type Methods, USER_ERROR } from "./protocol.ts";
import { conversationAsMarkdown } from "./transcript.ts";

export interface MethodContext {
  chats: ChatRegistry;
  log: Log;
  health(): Health;
  stop(): void;
}

type Handler<Result> = (params: unknown, client: ClientConnection) => Promise<Result>;

const LESSONS = 20;

const withoutNul = z.string().refine((text) => !text.includes("\0"), "must not hold a NUL");
const name = withoutNul.min(1).max(500).optional();
const mode = z.enum(MODES).optional();
const flag = z.boolean().optional();
const none = z.object({});
const inChat = z.object({ chat: z.string() });
const place = z.object({
  cwd: withoutNul.refine(isAbsolute, "must be an absolute path"),
  env: z.record(withoutNul, withoutNul),
});
const openParams = place.extend({
  ...{ provider: name, model: name, resume: name, mode },
  ...{ sandbox: flag, unattended: flag, transient: flag, piped: flag },
});
const notBlank = z.string().regex(/\S/, "must not be blank");
const prompt = inChat.extend({
  text: notBlank,
  steer: flag,
  attachments: z
    .array(z.object({ name: z.string().max(500), text: z.string() }))
    .max(10)
    .optional(),
});
const resume = inChat.extend({ note: z.string().optional(), attachments: prompt.shape.attachments });
const rewind = inChat.extend({
  checkpoint: z.int(),
  files: z.boolean(),
  conversation: z.boolean(),
  edited: z.enum(["overwrite", "keep"]).optional(),
  except: z.array(z.string()).optional(),
  reason: z.string().trim().max(20_000).optional(),
});
const answer = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["once", "always"]), save: flag }),
  z.object({ kind: z.literal("deny"), reason: z.string().optional() }),
]);

/** Answers any request, with a result or with one of the protocol's errors. */
export function dispatcher(
  host: MethodContext,
): (method: string, params: unknown, client: ClientConnection) => Promise<unknown> {
  const handlers = new Map<string, Handler<unknown>>(Object.entries(methods(host)));
  return async (method, params, client) => {
    const handler = handlers.get(method);
    if (!handler) throw new ResponseError(ErrorCodes.MethodNotFound, `There is no method "${oneLine(method, 60)}"`);
    return handler(params, client).catch((error) => {
      if (error instanceof ResponseError) throw error;
      if (error instanceof PawlError) throw new ResponseError(USER_ERROR, error.message, { exitCode: error.exitCode });
      host.log.fault(method, error);
      throw new ResponseError(ErrorCodes.InternalError, `${method} failed: ${messageOf(error)}`);
    });
  };
}

function methods({ chats, health, stop }: MethodContext): { [M in Method]: Handler<Methods[M]["result"]> } {
  return {
    "health.status": query(none, health),
    "admin.shutdown": command(none, () => setImmediate(stop)),
    "chat.open": query(openParams, (settings, client) => chats.open(settings, client)),
    "chat.list": query(place, (where) => chats.list(where)),
    "chat.attach": query(inChat.extend({ replay: flag }), ({ chat, replay = true }, client) =>
      chats.attach(chat, client, replay),
    ),
    "chat.detach": command(inChat, ({ chat }, client) => chats.leave(chat, client)),
    "chat.prompt": query(prompt, ({ chat, ...message }) => ({ queued: chats.get(chat).prompt(message) })),
    "chat.resume": command(resume, ({ chat, note, attachments }) => chats.get(chat).resume(note, attachments)),
    "chat.cancel": query(inChat, ({ chat }) => ({ dropped: chats.get(chat).cancel() })),
    "chat.compact": command(inChat, ({ chat }) => chats.get(chat).compact()),
    "chat.configure": query(inChat.extend({ provider: name, model: name, mode }), async ({ chat: id, ...change }) => {
      const chat = chats.get(id);
      await chat.configure(change);
      return chat.state;
    }),
    "permission.respond": command(inChat.extend({ callId: z.string(), answer }), (params) =>
      chats.get(params.chat).publisher.answer(params.callId, params.answer),
    ),
    "proposal.respond": command(inChat, () => {
      throw new UsageError("No rule is proposed. To put your wishes in AGENTS.md: pawl memory share");
    }),
    "context.inspect": query(inChat, ({ chat }) => chats.get(chat).session.inspect()),
    "tools.list": query(inChat, ({ chat }) => {
      const tools = chats.get(chat).session.agent.toolbox.tools;
      return tools.map(({ name, description }) => ({ name, description }));
    }),
    "memory.search": query(inChat.extend({ query: z.string().trim().optional() }), async (params) => {
      const store = await chats.get(params.chat).assistant.lessons.open();
      return params.query ? store.findRelevant(params.query, LESSONS) : store.topRanked(LESSONS);
    }),
    "memory.forget": query(inChat.extend({ id: z.string().trim().toLowerCase() }), async ({ chat, id }) => {
      const store = await chats.get(chat).assistant.lessons.open();
      const lesson = store.get(id);
      if (!lesson) throw new UsageError(`There is no lesson "${id}". See them with /memory.`);
      store.setState(id, "archived", "forgotten by you");
      return { ...lesson, state: "archived" as const };
    }),
    "plan.respond": command(
      inChat.extend({ approve: z.boolean(), mode, text: notBlank.optional() }),
      ({ chat, ...given }) => chats.get(chat).answerPlan(given),
    ),
    "chat.shell": command(inChat.extend({ command: withoutNul.min(1), title: z.string().optional() }), (params) =>
      chats.get(params.chat).runShell(params.command, params.title),
    ),
    "chat.export": query(inChat.extend({ tools: flag }), ({ chat, tools = true }) => {
      const { conversation, workspace } = chats.get(chat).assistant;
      // It is written to files in the project, which get committed and shared.
      return new Secrets(workspace.env, [workspace.root]).mask(conversationAsMarkdown(conversation.messages, tools));
    }),
    "chat.diff": query(inChat, ({ chat }) => chats.get(chat).checkpoints.diff()),
    "checkpoints.list": query(inChat, ({ chat }) => chats.get(chat).checkpoints.list()),
    "chat.rewind": query(rewind, ({ chat, ...request }) => chats.get(chat).rewind(request)),
    "commands.list": query(inChat, async ({ chat }) => {
      const files = await findPromptFiles(chats.get(chat).assistant.workspace, () => {});
      return files
        .filter(({ forUser }) => forUser)
        .map(({ name, description, argumentHint, origin }) => ({ name, description, argumentHint, origin }));
    }),
    "permissions.list": query(inChat, ({ chat }) => chats.get(chat).assistant.grants.list()),
    "permissions.remove": command(inChat.extend({ kind: z.string(), scope: z.string() }), ({ chat, kind, scope }) =>
      chats.get(chat).assistant.grants.remove(kind, scope),
    ),
    "background.list": query(inChat, ({ chat }) => chats.get(chat).session.background.list()),
    "background.stop": command(inChat.extend({ id: z.int() }), ({ chat, id }) =>
      chats.get(chat).session.background.stop(id),
    ),
    "mcp.list": query(inChat, ({ chat }) => chats.get(chat).session.mcp.servers),
  };
}

function query<Params, Result>(
  schema: z.ZodType<Params>,
  run: (params: Params, client: ClientConnection) => Result | Promise<Result>,
): Handler<Result> {
  return async (params, client) => {
    const { data, error } = schema.safeParse(params ?? {});
    if (!error) return run(data, client);
    const faults = error.issues.map(({ path, message }) => `${["params", ...path].join(".")}: ${message}`);
    throw new ResponseError(ErrorCodes.InvalidParams, oneLine(faults.join("; "), 500));
  };
}

function command<Params>(
  schema: z.ZodType<Params>,
  run: (params: Params, client: ClientConnection) => unknown,
): Handler<null> {
  return query(schema, async (params, client) => {
    await run(params, client);
    return null;
  });
}
