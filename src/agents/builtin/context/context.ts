import type { Usage } from "../../../core/trace.ts";
import type { Message, Model, ModelRequest } from "../../../models/model.ts";

/** Decides what of a conversation, and of the workspace, the model is shown. There is one for each conversation. */
export interface Context {
  /** The user's words with what varies by request, such as focus, lessons and Pawl's `notes`. It stays in the history. */
  opening(text: string, notes?: string[]): Promise<Message>;
  /** The next request. It extends the previous one byte for byte, except after a pruning. `history` is not changed. */
  request(history: readonly Message[], model: Model): Promise<ModelRequest>;
  /** Takes the provider's own count of the request that was last made, and of its reply. */
  observe(usage: Usage): void;
  /** Whether the next request would pass 85% of the window. */
  isFull(history: readonly Message[], model: Model): Promise<boolean>;
  /**
   * Prunes, summarises and flushes to memory, and returns the history to go on with, valid for the provider.
   * `force` summarises even if pruning seems enough: for `/compact`, and after an overflow error.
   */
  compact(history: readonly Message[], model: Model, force: boolean, signal: AbortSignal): Promise<Compaction>;
  inspect(history: readonly Message[], model: Model): Promise<Inspection>;
}

export interface Compaction {
  history: Message[];
  /** Of the summary, if one was asked for. */
  usage?: Usage;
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
