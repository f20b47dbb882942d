import { count } from "../../../core/text.ts";
import type { Usage } from "../../../core/trace.ts";
import type { Lessons } from "../../../memory/lesson-store.ts";
import { readTiers, type TierPlace, warningIfCommittable } from "../../../memory/tiers/tiers.ts";
import type { Message, Model, ModelRequest, Spend } from "../../../models/model.ts";
import type { Attachment } from "../attachments.ts";
import { filesTouched, saveActivity } from "./activity.ts";
import type { Role } from "./prompts.ts";
import { pruned, recentFrom } from "./pruning.ts";
import { activePaths, type Recall, RequestMessages } from "./request-message.ts";
import { summarise } from "./summary.ts";
import { fitSections, type PromptSection, readSections, systemPrompt, warningsOf } from "./system-prompt.ts";
import { textOf, tokensOf, tokensOfText } from "./tokens.ts";

export interface Compaction {
  history: Message[];
  /** A line for the user. */
  description: string;
}

/** What `/context` shows. Clients rely on these fields: add to them, rename none. */
export interface Inspection {
  /** In tokens. */
  window: number;
  used: number;
  /** The system prompt's share of the window, from 0 to 1. */
  systemShare: number;
  /** The system prompt's sections, then the tools and the conversation. */
  sections: { name: string; characters: number; tokens: number; priority: number; cut: boolean; reason: string }[];
  activePaths: string[];
  symbols: string[];
  lessonIds: string[];
}

export interface ContextOptions extends TierPlace {
  cwd: string;
  role: Role;
  tools: NonNullable<ModelRequest["tools"]>;
  lessons(): Promise<Lessons>;
  recall?: Recall;
  warn?(text: string): void;
}

/** Shares of the window. */
const FULL = 0.85;
const COMFORTABLE = 0.6;
/** Each pruning or summary costs the provider's cache, so it has to free this much. */
const LARGE_STEP = 0.15;
/** In tokens. */
const LEAST_ROOM = 600;

/** What would be sent now. `used` and `window` are in tokens. */
interface Prompt {
  window: number;
  sections: PromptSection[];
  messages: Message[];
  used: number;
}

/** Decides what of a conversation, and of the workspace, the model is shown. There is one for each conversation. */
export class ContextWindow {
  private readonly sections: PromptSection[];
  private readonly localFile: string | undefined;
  private warned = false;
  private readonly fileWarnings: string[];
  private readonly requestMessages: RequestMessages;
  private readonly toolsText: string;
  private known: { model: Model; window: number } | undefined;
  /** Results before this index are pruned. */
  private boundary = 0;
  private sentMessages = 0;
  /** The provider's count of the prompt up to and including so many messages. */
  private counted: { tokens: number; messages: number } | undefined;
  /** The estimated size of the history that the last summary left. */
  private summarisedTo: number | undefined;

  constructor(private readonly options: ContextOptions) {
    const tiers = readTiers(options);
    this.sections = readSections(options, tiers);
    this.localFile = tiers.find(({ name }) => name === "local")?.path;
    this.fileWarnings = tiers.flatMap(warningsOf);
    this.requestMessages = new RequestMessages(options.recall);
    this.toolsText = JSON.stringify(options.tools);
  }

  /** The user's words with what varies by request, such as focus, lessons and Pawl's `notes`. It stays in the history. */
  async requestMessage(text: string, notes: string[] = [], attachments: Attachment[] = []): Promise<Message> {
    if (!this.warned && this.options.role === "main") {
      for (const warning of [await this.exposure(), ...this.fileWarnings]) if (warning) this.options.warn?.(warning);
    }
    this.warned = true;
    return {
      role: "user",
      content: [{ type: "text", text: await this.requestMessages.write(text, notes) }, ...attachments],
    };
  }

  /** Forgets what it knew of the history, which has been rewritten. */
  reset(): void {
    this.boundary = 0;
    this.counted = undefined;
    this.summarisedTo = undefined;
    this.requestMessages.forgetLessons();
  }

  /** The next request. It extends the previous one byte for byte, except after a pruning. `history` is not changed. */
  async request(history: readonly Message[], model: Model): Promise<ModelRequest> {
    const { sections, messages } = await this.prunedView(history, model);
    this.sentMessages = messages.length;
    return { system: systemPrompt(sections), messages, tools: this.options.tools, cache: true };
  }

  /** Takes the provider's own count of the request that was last made, and of its reply. */
  observe({ inputTokens, outputTokens }: Usage): void {
    if (inputTokens > 0) this.counted = { tokens: inputTokens + outputTokens, messages: this.sentMessages + 1 };
  }

  /** Whether the next request would pass 85% of the window. */
  async isFull(history: readonly Message[], model: Model): Promise<boolean> {
    const { window, used, messages } = await this.prunedView(history, model);
    if (used <= window * FULL || history.length < 2) return false;
    // Where the fixed part nearly fills the window, summarising again at once would free nothing.
    return this.summarisedTo === undefined || tokensOf(messages) - this.summarisedTo >= window * LARGE_STEP;
  }

  /**
   * Prunes, summarises and flushes to memory, and returns the history to go on with, valid for the provider.
   * `force` summarises even if pruning seems enough: for `/compact`, and after an overflow error.
   */
  async compact(
    history: readonly Message[],
    model: Model,
    force: boolean,
    signal: AbortSignal,
    spend?: Spend,
  ): Promise<Compaction> {
    const window = await this.windowOf(model);
    const before = this.view(history, window);
    this.prune(history, before, 0);
    const { used, messages, sections } = this.view(history, window);
    if (!force && used <= window * COMFORTABLE) {
      return { history: [...history], description: `Pruned old tool results: about ${before.used} → ${used} tokens.` };
    }

    const fixed = this.fixedTokens(sections);
    // Halving makes room even where an overflow has shown the window to be smaller than stated.
    const room = Math.max(LEAST_ROOM, Math.min(window * COMFORTABLE - fixed, tokensOf(messages) / 2));
    const summary = await summarise(pruned(history, 0, window), room, model, signal, spend);
    const unsaved =
      summary.replaced.length > 0 ? await saveActivity(summary.replaced, this.options.lessons) : undefined;
    this.reset();
    this.summarisedTo = tokensOf(summary.history);
    const description = [
      `Summarised ${count(summary.replaced.length, "message")}: about ${before.used} → ${fixed + this.summarisedTo} tokens.`,
      summary.failure && `The summary lists only files and commands, since the model wrote none: ${summary.failure}`,
      unsaved,
    ];
    return { history: summary.history, description: description.filter(Boolean).join(" ") };
  }

  async inspect(history: readonly Message[], model: Model): Promise<Inspection> {
    const { window, used, sections, messages } = this.view(history, await this.windowOf(model));
    const conversation = messages.map(textOf).join("");
    const cut = tokensOf(messages) < tokensOf(history);
    const [exposure, { shown, lessonIds }] = [await this.exposure(), this.requestMessages];
    const details: Record<string, Partial<PromptSection> | undefined> = {
      local: exposure ? { reason: exposure } : undefined,
      "auto-memory": shown
        ? { text: shown, reason: `${count(lessonIds.size, "lesson")}, in the conversation` }
        : undefined,
    };
    const all: PromptSection[] = [
      ...sections.map((section) => ({ ...section, ...details[section.name] })),
      { name: "tools", priority: 0, text: this.toolsText, reason: count(this.options.tools.length, "tool") },
      { name: "conversation", priority: 0, text: conversation, reason: count(messages.length, "message"), cut },
    ];
    return {
      window,
      used,
      systemShare: tokensOfText(systemPrompt(sections)) / window,
      sections: all.map(({ name, priority, reason, text, cut = false }) => ({
        name,
        priority,
        reason,
        characters: text.length,
        tokens: tokensOfText(text),
        cut,
      })),
      activePaths: activePaths([...this.requestMessages.focus.paths, ...filesTouched(history)], this.options.cwd),
      symbols: this.requestMessages.focus.symbols,
      lessonIds: [...lessonIds],
    };
  }

  private async exposure(): Promise<string | undefined> {
    return this.localFile && warningIfCommittable(this.options.workspace, this.localFile);
  }

  private async prunedView(history: readonly Message[], model: Model): Promise<Prompt> {
    const view = this.view(history, await this.windowFor(history, model));
    const changed = view.used > view.window * COMFORTABLE && this.prune(history, view, view.window * LARGE_STEP);
    return changed ? this.view(history, view.window) : view;
  }

  /** Prunes all but the recent rounds, if that frees more than `least` tokens. */
  private prune(history: readonly Message[], { messages, window }: Prompt, least: number): boolean {
    const boundary = recentFrom(history);
    const freed = tokensOf(messages) - tokensOf(pruned(history, boundary, window));
    if (freed <= least) return false;
    this.boundary = boundary;
    if (this.counted) this.counted.tokens -= freed;
    return true;
  }

  private view(history: readonly Message[], window: number): Prompt {
    const sections = fitSections(this.sections, window);
    const messages = pruned(history, this.boundary, window);
    const counted = this.counted ?? { tokens: this.fixedTokens(sections), messages: 0 };
    return { window, sections, messages, used: counted.tokens + tokensOf(messages.slice(counted.messages)) };
  }

  private fixedTokens(sections: PromptSection[]): number {
    return tokensOfText(systemPrompt(sections)) + tokensOfText(this.toolsText);
  }

  /** Nothing is cut from a first request that takes a fifth of the window, so it need not wait for the exact size. */
  private windowFor(history: readonly Message[], model: Model): Promise<number> {
    if (history.length > 1) return this.windowOf(model);
    return model.contextWindow((this.fixedTokens(this.sections) + tokensOf(history)) * 5);
  }

  private async windowOf(model: Model): Promise<number> {
    if (this.known?.model !== model) this.known = { model, window: await model.contextWindow() };
    return this.known.window;
  }
}
