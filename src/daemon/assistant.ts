import {
  Conversation,
  conversationDir,
  newConversationId,
  savedConversations,
} from "../agents/builtin/conversation.ts";
import { Session, type TurnResult } from "../agents/builtin/session.ts";
import { subscriptionAgent } from "../agents/subscriptions.ts";
import { UsageError } from "../core/errors.ts";
import type { AskPermission, Mode } from "../core/permission.ts";
import type { LiveEvent } from "../core/trace.ts";
import { recall } from "../learning/recall.ts";
import { selectModel } from "../models/select.ts";
import { configWarnings, loadConfig } from "../platform/config.ts";
import { withoutGitLocation } from "../platform/git.ts";
import type { Env } from "../platform/paths.ts";
import { findWorkspace, type Workspace } from "../platform/workspace.ts";
import { Relay } from "./relay.ts";

/** All that a client says about the conversation that it wants. */
export interface AssistantSettings {
  cwd: string;
  env: Env;
  provider?: string;
  model?: string;
  mode?: Mode;
  sandbox?: boolean;
  /** An earlier conversation's id, or `latest`. */
  resume?: string;
}

export interface Listener {
  emit(event: LiveEvent): void;
  ask?: AskPermission;
}

/** What answers: the built-in agent, or the program that serves a subscription. */
export interface Responder {
  prompt(request: string, signal: AbortSignal): Promise<TurnResult>;
  resume(signal: AbortSignal, note?: string): Promise<TurnResult>;
  close(): Promise<void>;
}

/** A conversation in the user's own folder, for `pawl ask` and for a chat. */
export interface Assistant {
  id: string;
  workspace: Workspace;
  conversation: Conversation;
  provider: string;
  model: string;
  mode: Mode;
  responder: Responder;
}

export async function openAssistant(settings: AssistantSettings, { emit, ask }: Listener): Promise<Assistant> {
  const { cwd, sandbox = true } = settings;
  const env = withoutGitLocation(settings.env);
  const workspace = await findWorkspace(cwd, env);
  const config = loadConfig(workspace);
  for (const text of configWarnings(workspace)) emit({ type: "notice", text, warning: true });
  const mode = settings.mode ?? config.permissionMode ?? "normal";
  const id = conversationId(workspace, settings.resume);

  const provider = settings.provider ?? config.provider;
  const subscribedModel = settings.model ?? (provider === config.provider ? config.model : undefined);
  const agent = subscriptionAgent(provider, subscribedModel);
  if (provider && agent) {
    const conversation = Conversation.open(workspace, cwd, id);
    const responder = new Relay(agent, conversation, { cwd, env, workspace, mode, sandbox, ask, readable: [] }, emit);
    return { id, workspace, conversation, provider, model: subscribedModel ?? "default", mode, responder };
  }

  const model = selectModel(workspace, { provider: settings.provider, model: settings.model });
  const conversation = Conversation.open(workspace, cwd, id);
  const responder = await Session.open({
    ...{ workspace, root: workspace.root, cwd, env, model, conversation, mode, sandbox, ask, emit },
    scratchDir: conversationDir(workspace, id),
    recall: (lessons, request) => recall(lessons, request, []),
  }).catch((error) => {
    conversation.close();
    throw error;
  });
  return { id, workspace, conversation, provider: model.provider, model: model.id, mode, responder };
}

function conversationId(workspace: Workspace, resume: string | undefined): string {
  if (resume === undefined) return newConversationId();
  const found = savedConversations(workspace).find(({ id }) => resume === "latest" || id === resume);
  if (found) return found.id;
  throw new UsageError(
    `There is no conversation ${resume === "latest" ? "to continue" : `"${resume}"`} in ${workspace.root}. Start a new one.`,
  );
}
