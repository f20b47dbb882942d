import { conversationDir, savedConversations } from "../agents/builtin/conversation.ts";
import { PawlError, UsageError } from "../core/errors.ts";
import { oneLine } from "../core/text.ts";
import { parseModelSpec } from "../models/settings.ts";
import { loadConfig } from "../platform/config.ts";
import { isFolder } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";
import { type ConversationRef, resolveConversation } from "./assistant.ts";
import { Chat, type ChatSettings } from "./chat.ts";
import type { ClientConnection } from "./connection.ts";
import { readMetadata } from "./event-log.ts";
import type { Log } from "./log.ts";
import type { ChatListing, ChatState } from "./protocol.ts";

interface OpenChat {
  chat: Chat;
  /** The clients that opened it or are attached. It stays open for them. */
  holders: Set<ClientConnection>;
  /** The client that a transient chat ends with. */
  owner?: ClientConnection;
}

/** The open chats, and how long each lives. */
export class ChatRegistry {
  onOpen = (_: Workspace) => {};
  private readonly entries = new Map<string, OpenChat>();
  /** Those being opened or closed. Asking for their lock meanwhile would block the daemon, and then fail. */
  private readonly changing = new Map<string, Promise<unknown>>();
  private stopping = false;

  constructor(
    private readonly home: string,
    private readonly fallbackProvider: string | undefined,
    private readonly log: Log,
  ) {}

  states(): ChatState[] {
    return [...this.entries.values()].map(({ chat }) => chat.state);
  }

  get(id: string): Chat {
    return this.entry(id).chat;
  }

  async open(settings: ChatSettings, client: ClientConnection): Promise<ChatState> {
    // One in which nothing was said yet is open without being on disk.
    const open = this.entries.get(settings.resume ?? "")?.chat.assistant;
    const where = open ?? (await this.resolveConversation(settings));
    const { id } = where;
    while (this.changing.has(id)) await this.changing.get(id);
    if (this.stopping) throw new PawlError("The daemon is stopping. Try again in a moment.");
    const found = this.entries.get(id);
    if (found && (found.owner || settings.transient)) {
      throw new PawlError(`The conversation ${id} is open elsewhere. Close it there, or start a new one.`);
    }
    const entry = found ?? (await this.change(id, this.create(where, settings, client)));
    entry.holders.add(client);
    if (client.gone) this.detach(id, client);
    return entry.chat.state;
  }

  async list(place: Pick<ChatSettings, "cwd" | "env">): Promise<ChatListing[]> {
    const { workspace } = await this.resolveConversation(place);
    return savedConversations(workspace).map(({ id, title, updatedAt }) => ({
      id,
      title,
      updatedAt: new Date(updatedAt).toISOString(),
      state: this.entries.get(id)?.chat.state ?? null,
      missed: readMetadata(conversationDir(workspace, id)).missed,
    }));
  }

  attach(id: string, client: ClientConnection, replay: boolean): ChatState {
    const { chat, holders } = this.entry(id);
    holders.add(client);
    chat.attach(client, replay);
    return chat.state;
  }

  /** No later client can join a transient chat, so its owner stays to hear of new wishes. */
  async leave(id: string, client: ClientConnection): Promise<void> {
    const entry = this.entries.get(id);
    if (entry?.owner === client && !entry.chat.busy) await entry.chat.assistant.learning.finish();
    this.detach(id, client);
  }

  detach(id: string, client: ClientConnection): void {
    const entry = this.entries.get(id);
    if (!entry?.holders.delete(client)) return;
    entry.chat.detach(client);
    if (entry.owner === client) this.close(id, false);
    else this.closeIfUnused(id);
  }

  forget(client: ClientConnection): void {
    for (const id of [...this.entries.keys()]) this.detach(id, client);
  }

  async closeAll(): Promise<void> {
    this.stopping = true;
    while (this.entries.size + this.changing.size > 0) {
      for (const id of [...this.entries.keys()]) this.close(id, true);
      await Promise.all(this.changing.values());
    }
  }

  private entry(id: string): OpenChat {
    const entry = this.entries.get(id);
    if (entry) return entry;
    throw new UsageError(`The chat "${oneLine(id, 60)}" is not open. Resume it, or start a new one.`);
  }

  private resolveConversation(settings: ChatSettings): Promise<ConversationRef> {
    if (!isFolder(settings.cwd)) {
      throw new UsageError(`${oneLine(settings.cwd)} is not a folder. Start in one that exists.`);
    }
    // The client found this daemon by its home, which it may have written relative to its own folder.
    return resolveConversation({ ...settings, env: { ...settings.env, PAWL_HOME: this.home } });
  }

  private async create(where: ConversationRef, settings: ChatSettings, client: ClientConnection): Promise<OpenChat> {
    const { id, workspace } = where;
    const fallback = this.fallbackProvider && !namesProvider(workspace, settings) ? this.fallbackProvider : undefined;
    const chat = await Chat.open(where, { ...settings, provider: settings.provider ?? fallback }, this.log);
    chat.onIdle = () => this.closeIfUnused(id);
    const entry = { chat, holders: new Set([client]), owner: settings.transient ? client : undefined };
    this.entries.set(id, entry);
    this.log.write(`chat ${id} opened`);
    this.onOpen(workspace);
    return entry;
  }

  private closeIfUnused(id: string): void {
    const entry = this.entries.get(id);
    if (entry?.holders.size === 0 && !entry.chat.busy) this.close(id, false);
  }

  private close(id: string, missed: boolean): void {
    const { chat } = this.entry(id);
    this.entries.delete(id);
    this.change(id, chat.close(missed)).then(
      () => this.log.write(`chat ${id} closed`),
      (error) => this.log.fault(`chat ${id}: closing`, error),
    );
  }

  private change<T>(id: string, work: Promise<T>): Promise<T> {
    const settled: Promise<unknown> = Promise.allSettled([work]).then(
      () => this.changing.get(id) === settled && this.changing.delete(id),
    );
    this.changing.set(id, settled);
    return work;
  }
}

/** As `provider/model` too. */
function namesProvider(workspace: Workspace, { model }: ChatSettings): boolean {
  const config = loadConfig(workspace);
  return Boolean(config.provider) || [model, config.model].some((spec) => parseModelSpec(spec ?? "").provider);
}
