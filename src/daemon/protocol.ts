// The daemon's protocol, as docs/protocol.md describes it. Clients rely on every name here: add, but rename nothing.
import type { Inspection } from "../agents/builtin/context/context.ts";
import type { McpServerStatus } from "../agents/builtin/mcp/servers.ts";
import type { Grant } from "../agents/builtin/permissions/grants.ts";
import type { BackgroundCommand } from "../agents/builtin/tools/background.ts";
import type { Lesson } from "../core/lesson.ts";
import type { Mode, PermissionAnswer, PermissionQuestion } from "../core/permission.ts";
import type { Ending, LiveEvent } from "../core/trace.ts";
import type { Env } from "../platform/paths.ts";

/** Grows when a method is added. A daemon serves every client of its own version or an earlier one. */
export const PROTOCOL_VERSION = 3;

export const EVENT = "chat.event";

/** The error code of a fault that the user can act on. Its `data` has the `exitCode` that a command would give. */
export const USER_ERROR = 1;

/** Which conversation a client wants, and how it is to run. */
export interface AssistantSettings {
  cwd: string;
  env: Env;
  provider?: string;
  model?: string;
  mode?: Mode;
  sandbox?: boolean;
  /** An earlier conversation's id, or `latest`. */
  resume?: string;
  /** The prompts come from a file or a program, so nothing in them is taken for the user's wish. */
  piped?: boolean;
}

type Chat = { chat: string };

export interface Methods {
  "health.status": { params: Record<string, never>; result: Health };
  /** Answers, then cancels the turns, closes the chats and exits. */
  "admin.shutdown": { params: Record<string, never>; result: null };

  /**
   * Opens a conversation, or finds it open, without attaching. In an `unattended` chat a question is a denial.
   * A `transient` one is cancelled and closed when this client goes, as `pawl ask` needs.
   */
  "chat.open": { params: AssistantSettings & { unattended?: boolean; transient?: boolean }; result: ChatState };
  /** The conversations of the working tree around `cwd`, open or on disk, the latest first. */
  "chat.list": { params: Pick<AssistantSettings, "cwd" | "env">; result: ChatListing[] };
  /** Sends this client the chat's events: its history unless `replay` is false, any open question, then all new ones. */
  "chat.attach": { params: Chat & { replay?: boolean }; result: ChatState };
  /**
   * Stops sending. A chat with no client and no work is closed. The same happens when a client disconnects.
   * The opener of a transient chat is first sent what was learned from it.
   */
  "chat.detach": { params: Chat; result: null };
  /** Answers at once. The turn starts when those before it have ended, and ends with a `turn-end` event. */
  "chat.prompt": { params: Chat & Prompt; result: { queued: boolean } };
  /** Goes on with a turn that was cut off. */
  "chat.resume": { params: Chat & { note?: string } & Pick<Prompt, "attachments">; result: null };
  /** Cancels the turn. The prompts that were waiting are given back. */
  "chat.cancel": { params: Chat; result: { dropped: string[] } };
  "chat.compact": { params: Chat; result: null };
  /** The mode changes at once; the model only between turns. */
  "chat.configure": { params: Chat & { provider?: string; model?: string; mode?: Mode }; result: ChatState };
  "permission.respond": { params: Chat & { callId: string; answer: PermissionAnswer }; result: null };
  /** Always refused, since the state's `proposal` is null. */
  "proposal.respond": { params: Chat & { rule: string; accept: boolean }; result: null };
  "context.inspect": { params: Chat; result: Inspection };
  "tools.list": { params: Chat; result: { name: string; description: string }[] };
  /** Without a query, the top-ranked lessons. */
  "memory.search": { params: Chat & { query?: string }; result: Lesson[] };
  /** Archives a lesson, as `pawl memory forget` does. */
  "memory.forget": { params: Chat & { id: string }; result: Lesson };

  /** Answers the state's `proposedPlan`. Approval starts a turn in `mode`, on `text` if the user edited the plan. */
  "plan.respond": { params: Chat & PlanAnswer; result: null };
  /** Runs the user's own command between turns, unconfined. The model gets its output with the next message. */
  "chat.shell": { params: Chat & { command: string; title?: string }; result: null };
  /** The conversation as Markdown. */
  "chat.export": { params: Chat & { tools?: boolean }; result: string };
  /** What the chat has changed in the working tree, as a unified diff. */
  "chat.diff": { params: Chat; result: string };
  /** The turns that can be taken back, the latest first. */
  "checkpoints.list": { params: Chat; result: CheckpointListing[] };
  "chat.rewind": { params: Chat & RewindRequest; result: RewindResult };
  /** The custom commands and the skills that a prompt may start with. */
  "commands.list": { params: Chat; result: CustomCommand[] };
  "permissions.list": { params: Chat; result: Grant[] };
  "permissions.remove": { params: Chat & { kind: string; scope: string }; result: null };
  "background.list": { params: Chat; result: BackgroundCommand[] };
  "background.stop": { params: Chat & { id: number }; result: null };
  "mcp.list": { params: Chat; result: McpServerStatus[] };
}

export interface Prompt {
  text: string;
  /** During a turn, it reaches the model at its next step instead of waiting for the turn's end. */
  steer?: boolean;
  attachments?: { name: string; text: string }[];
}

export interface PlanAnswer {
  approve: boolean;
  mode?: Mode;
  text?: string;
}

export interface CustomCommand {
  name: string;
  description: string;
  argumentHint: string;
  origin: "project" | "user";
}

export interface CheckpointListing {
  id: number;
  /** The start of the message that began the turn. */
  prompt: string;
  /** The files that the turn changed, relative to the top of the working tree. */
  files: string[];
  /** Those of them that the file tools do not account for: a command changed them, or the user did meanwhile. */
  uncertain: string[];
  /** Whether the conversation can go back to before it. */
  conversation: boolean;
}

/** Takes back the turn of `checkpoint` and all later ones. */
export interface RewindRequest {
  checkpoint: number;
  files: boolean;
  conversation: boolean;
  /** What to do with files that someone else has changed since. Without it, they stop the rewind. */
  edited?: "overwrite" | "keep";
  /** Files to leave as they are. */
  except?: string[];
  /** In the user's words. The agent is told, and it may hold a standing wish. */
  reason?: string;
}

export interface RewindResult {
  /** False if `conflicts` stopped it, in which case nothing has changed. */
  done: boolean;
  /** The whole message that began the turn. */
  prompt: string;
  restored: string[];
  conflicts: string[];
}

export type Method = keyof Methods;

export interface Health {
  pid: number;
  version: string;
  protocol: number;
  /** ISO 8601. */
  startedAt: string;
  rssBytes: number;
  /** The fallback for clients that name no provider, and its model. */
  provider: string;
  model: string | null;
  chats: ChatState[];
}

export interface ChatState {
  id: string;
  cwd: string;
  provider: string;
  model: string;
  mode: Mode;
  /** `unfinished`: idle, but its last turn was cut off, and `chat.resume` would go on with it. */
  status: "idle" | "unfinished" | "working" | "asking";
  clients: number;
  /** Prompts that wait for their turn. */
  queued: string[];
  /** In tokens. The window is null until it is known. */
  contextUsed: number;
  contextWindow: number | null;
  costUsd: number | null;
  proposal: null;
  /** The answer of the last turn, if that was in plan mode and `plan.respond` has not been called. */
  proposedPlan: string | null;
}

export interface ChatListing {
  id: string;
  title: string;
  /** ISO 8601. */
  updatedAt: string;
  /** Null if it is not open. */
  state: ChatState | null;
  /** It has events that no client was sent, or its turn is under way or was cut off by the daemon's end. */
  missed: boolean;
}

export type ChatEvent =
  | Exclude<LiveEvent, { type: "end" }>
  /** A turn starts. */
  | { type: "prompt"; text: string }
  /** A message that was sent during the turn has reached the model. */
  | { type: "steer"; text: string }
  | { type: "turn-end"; ending: Ending; answer: string }
  | { type: "question"; question: PermissionQuestion }
  /** The question was answered, here or by another client, or its turn was cancelled. */
  | { type: "question-closed"; callId: string }
  | { type: "state"; state: ChatState };

/** The params of the `chat.event` notification. */
export interface ChatNotification extends Chat {
  event: ChatEvent;
}
