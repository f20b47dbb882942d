import assert from "node:assert";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Attachment, textAttachment } from "../agents/builtin/attachments.ts";
import { pawlNote } from "../agents/builtin/context/request-message.ts";
import {
  Conversation,
  conversationDir,
  newConversationId,
  savedConversations,
} from "../agents/builtin/conversation.ts";
import { loadCustomization } from "../agents/builtin/customization/customization.ts";
import { LessonsOnDemand } from "../agents/builtin/lessons-on-demand.ts";
import { Grants } from "../agents/builtin/permissions/grants.ts";
import { startBash } from "../agents/builtin/permissions/session-gate.ts";
import { editedPlanPrompt, PLAN_APPROVED, PLAN_REFUSED } from "../agents/builtin/plan/prompts.ts";
import { Session, type TurnResult } from "../agents/builtin/session.ts";
import { awaitCommand } from "../agents/builtin/tools/bash.ts";
import { keyless } from "../agents/builtin/tools/keyless.ts";
import { subscriptionAgent } from "../agents/registry.ts";
import { HOUR } from "../core/duration.ts";
import { messageOf, UsageError } from "../core/errors.ts";
import type { Lesson, Statement } from "../core/lesson.ts";
import type { AskPermission, Mode } from "../core/permission.ts";
import type { LiveEvent } from "../core/trace.ts";
import type { Backend } from "../learning/learner.ts";
import { selectModel } from "../models/select.ts";
import { type ModelSpec, parseModelSpec } from "../models/settings.ts";
import { configWarnings, loadConfig } from "../platform/config.ts";
import { withoutGitLocation } from "../platform/git.ts";
import { removeTree } from "../platform/paths.ts";
import { findWorkspace, type Workspace } from "../platform/workspace.ts";
import { Checkpoints } from "./checkpoints/checkpoints.ts";
import { deleteEventLog } from "./event-log.ts";
import { ExternalAgent, type Responder } from "./external-agent.ts";
import { TurnObserver } from "./learning.ts";
import type { AssistantSettings, Prompt } from "./protocol.ts";
import { composeMessage } from "./user-message.ts";

export interface AssistantListener {
  emit(event: LiveEvent): void;
  ask?: AskPermission;
  /** Takes the messages that the user has typed for the turn under way. */
  steering?(): Prompt[];
  /** Whether to record what each turn changes. */
  checkpoints?: boolean;
  /** Called a moment after a turn's end. */
  learned?(promoted: Lesson[]): void;
  /** Gets the cost of each reflection. */
  spent?(costUsd: number | null): void;
}

/** Which conversation the settings mean. */
export interface ConversationRef {
  workspace: Workspace;
  id: string;
}

export async function resolveConversation({ cwd, env, resume }: AssistantSettings): Promise<ConversationRef> {
  const workspace = await findWorkspace(cwd, withoutGitLocation(env));
  return { workspace, id: conversationId(workspace, resume) };
}

/** Opens a conversation outside the daemon. Its event log would then have gaps, so that is deleted. */
export async function openAssistant(settings: AssistantSettings, listener: AssistantListener): Promise<Assistant> {
  const assistant = await Assistant.open(await resolveConversation(settings), settings, listener);
  if (settings.resume) deleteEventLog(assistant.dir);
  return assistant;
}

const MOST_SHARED = 10;

/** A conversation in the user's own folder, for `pawl ask` and for a chat. */
export class Assistant {
  readonly dir: string;
  readonly conversation: Conversation;
  readonly learning: TurnObserver;
  readonly grants: Grants;
  /** Undefined for `pawl ask`, which has no way to use them. */
  readonly checkpoints: Checkpoints | undefined;
  readonly lessons: LessonsOnDemand;
  /** Stays open while a subscription answers, so that the user's grants survive a switch back. */
  private builtinSession: Session | undefined;
  /** What the model is told with the next message, such as the output of the user's own command. */
  private shared: Attachment[] = [];

  private constructor(
    readonly workspace: Workspace,
    readonly id: string,
    readonly settings: AssistantSettings & { mode: Mode },
    private readonly listener: AssistantListener,
    private backend: Backend,
  ) {
    this.dir = conversationDir(workspace, id);
    this.conversation = Conversation.open(workspace, settings.cwd, id);
    const { warn } = this;
    const say = (text: string) => listener.emit({ type: "notice", text });
    if (listener.checkpoints) this.checkpoints = new Checkpoints(workspace, this.dir, this.conversation, warn);
    this.grants = new Grants(workspace.storeDir);
    this.lessons = new LessonsOnDemand(workspace, warn);
    const { learned, spent } = listener;
    this.learning = new TurnObserver(workspace, settings.cwd, this.lessons, { say, warn, learned, spent });
  }

  static async open({ workspace, id }: ConversationRef, settings: AssistantSettings, listener: AssistantListener) {
    for (const text of configWarnings(workspace)) listener.emit({ type: "notice", text, warning: true });
    const mode = settings.mode ?? loadConfig(workspace).permissionMode ?? "normal";
    const backend = selectBackend(workspace, settings);
    const assistant = new Assistant(workspace, id, { ...settings, mode }, listener, backend);
    await assistant.useBackend(backend).catch(async (error) => {
      await assistant.close();
      throw error;
    });
    return assistant;
  }

  readonly warn = (text: string) => this.listener.emit({ type: "notice", text, warning: true });

  get provider(): string {
    return this.backend.provider;
  }

  get model(): string {
    return this.backend.model;
  }

  get mode(): Mode {
    return this.settings.mode;
  }

  set mode(mode: Mode) {
    this.settings.mode = mode;
    if (this.builtinSession) this.builtinSession.gate.mode = mode;
  }

  /** The built-in agent, unless a subscription answers. */
  get session(): Session | undefined {
    return "builtIn" in this.backend ? this.builtinSession : undefined;
  }

  prompt(typed: string, signal: AbortSignal, given?: Prompt["attachments"]): Promise<TurnResult> {
    return this.turn(typed, async (responder) => {
      const { text, attachments } = await this.compose({ text: typed, attachments: given }, signal);
      this.conversation.setTitle(typed);
      return responder.prompt(text, signal, [...attachments, ...this.shared.splice(0)]);
    });
  }

  /** Has the plan of the last turn carried out, or the user's edited version of it. */
  followPlan(edited: string | undefined, signal: AbortSignal): Promise<TurnResult> {
    return this.turn("", (responder) => {
      if (this.conversation.plan && !edited) return responder.resume(signal, PLAN_APPROVED);
      return responder.prompt(edited ? editedPlanPrompt(edited) : PLAN_APPROVED, signal, this.shared.splice(0));
    });
  }

  refusePlan(): void {
    if (this.conversation.plan) this.conversation.savePlan(undefined);
    this.tell(PLAN_REFUSED);
  }

  /** Call it after cutting the conversation short. */
  historyChanged(): void {
    this.builtinSession?.historyChanged();
  }

  /** Call it after a rewind. `checkpoints` are those whose changes were taken back. */
  undone(checkpoints: number[], prompt: string, reason = ""): void {
    const turns = checkpoints.map((checkpoint) => `${this.id}.${checkpoint}`);
    this.learning.undone(turns, reason ? [{ kind: "undo", text: reason, about: prompt }] : [], this.backend);
    if (reason) this.tell(`The user took back your last work, and said why: ${reason}`);
  }

  /** Adds a note of Pawl's to the next message. */
  tell(note: string): void {
    this.shared.push({ type: "text", text: pawlNote([note]) });
  }

  /** Runs the user's own command, shown as a call. */
  async runShell(command: string, title: string, signal: AbortSignal): Promise<void> {
    const { emit } = this.listener;
    const id = `shell-${randomUUID()}`;
    emit({ type: "tool-call", id, tool: "!", input: { command: title }, command: title });
    const timeoutMs = HOUR;
    const child = startBash(command, { cwd: this.settings.cwd, env: keyless(this.workspace.env), timeoutMs, signal });
    const progress = (tail: string) => emit({ type: "tool-progress", id, tail });
    const { output, failed = false } = await awaitCommand(child, timeoutMs, {
      signal,
      spillDir: join(this.dir, "output"),
      progress,
    }).catch((error) => ({ output: messageOf(error), failed: true }));
    emit({ type: "tool-result", id, output, failed });
    this.shared = [...this.shared, textAttachment(`the user ran: ${title}`, output)].slice(-MOST_SHARED);
  }

  /** Goes on with a turn that was cut off. */
  resume(signal: AbortSignal, note = "", given?: Prompt["attachments"]): Promise<TurnResult> {
    return this.turn(note, async (responder) => {
      const { text, attachments } = await this.compose({ text: note, attachments: given }, signal);
      return responder.resume(signal, text || undefined, [...attachments, ...this.shared.splice(0)]);
    });
  }

  /** Between turns only. A bare model name is the present provider's. If it fails, nothing has changed. */
  async switchTo({ provider, model }: ModelSpec): Promise<void> {
    const wanted = provider
      ? { provider, model }
      : { provider: this.provider, ...parseModelSpec(model ?? "", this.workspace) };
    await this.useBackend(selectBackend(this.workspace, wanted));
  }

  /** A conversation in which nothing was said leaves nothing behind. */
  async close(): Promise<void> {
    await (this.builtinSession ? this.builtinSession.close() : this.conversation.close());
    await this.checkpoints?.flush();
    await this.learning.close();
    await this.lessons.close();
    if (this.conversation.messages.length > 0) return;
    removeTree(this.dir);
    for (const dir of [dirname(this.dir), this.workspace.storeDir]) {
      if (existsSync(dir) && readdirSync(dir).length === 0) rmdirSync(dir);
    }
  }

  private turn(text: string, run: (responder: Responder) => Promise<TurnResult>): Promise<TurnResult> {
    if (!("agent" in this.backend)) return this.watch("pawl", text, () => run(this.responder()));
    // Another program's calls cannot be awaited one by one, so its whole turn counts as one change.
    return this.watch(this.backend.agent.name, text, async () => {
      await this.checkpoints?.beforeChange();
      return run(this.responder()).finally(() => this.checkpoints?.afterChange());
    });
  }

  private watch(agent: string, text: string, run: () => Promise<TurnResult>): Promise<TurnResult> {
    const said: Statement[] = this.settings.piped || !text ? [] : [{ kind: "message", text }];
    const id = this.checkpoints && `${this.id}.${this.checkpoints.latest}`;
    return this.learning.watch({ id, agent, backend: this.backend, said }, run);
  }

  private async compose({ text, attachments = [] }: Prompt, signal: AbortSignal) {
    const { workspace, settings, session, warn } = this;
    const given = attachments.map(({ name, text }) => textAttachment(name, text));
    // Text from a file or a program is not the user's, so it calls no command and attaches nothing.
    if (settings.piped) return { text, attachments: given };
    const composed = await composeMessage(text, { workspace, cwd: settings.cwd, session, warn }, signal);
    return { text: composed.text, attachments: [...composed.attachments, ...given] };
  }

  private async steering(signal: AbortSignal): Promise<Attachment[]> {
    const parts = [];
    for (const prompt of this.listener.steering?.() ?? []) {
      const { text, attachments } = await this.compose(prompt, signal);
      if (!this.settings.piped) this.learning.hear({ kind: "steering", text: prompt.text });
      parts.push({ type: "text" as const, text }, ...attachments);
    }
    return [...parts, ...this.shared.splice(0)];
  }

  private responder(): Responder {
    if ("agent" in this.backend) {
      return new ExternalAgent(
        this.backend.agent,
        this.conversation,
        { ...this.turnOptions(), readable: [] },
        this.hooks(),
      );
    }
    assert(this.builtinSession);
    return this.builtinSession;
  }

  private hooks() {
    const emit = (event: LiveEvent) => {
      this.learning.observe(event);
      this.listener.emit(event);
    };
    return { emit, recall: (request: string) => this.learning.recall(request) };
  }

  private async useBackend(backend: Backend): Promise<void> {
    if ("builtIn" in backend) {
      this.builtinSession ??= await Session.open({
        ...this.turnOptions(),
        root: this.workspace.root,
        model: backend.builtIn,
        conversation: this.conversation,
        ...this.hooks(),
        scratchDir: this.dir,
        lessons: this.lessons,
        customization: await loadCustomization(this.workspace, this.warn),
        grants: this.grants,
        changes: this.checkpoints,
        remind: (call) => this.learning.remind(call),
        steering: (signal) => this.steering(signal),
      });
      this.builtinSession.agent.model = backend.builtIn;
      this.builtinSession.gate.mode = this.mode;
    }
    this.backend = backend;
  }

  private turnOptions() {
    const { workspace, settings, listener } = this;
    const { cwd, mode, sandbox = true } = settings;
    const askUser = listener.ask;
    const ask: AskPermission | undefined =
      askUser &&
      (async (question, signal) => {
        const answer = await askUser(question, signal);
        if (answer.kind === "deny" && answer.reason)
          this.learning.hear({ kind: "denial", text: answer.reason, about: `${question.tool}: ${question.subject}` });
        return answer;
      });
    return { workspace, env: workspace.env, cwd, mode, sandbox, ask };
  }
}

function selectBackend(workspace: Workspace, wanted: ModelSpec): Backend {
  const config = loadConfig(workspace);
  const provider = wanted.provider ?? config.provider;
  const model = wanted.model ?? (provider === config.provider ? config.model : undefined);
  const agent = subscriptionAgent(provider, model);
  if (provider && agent) return { provider, model: model ?? "default", agent };
  const builtIn = selectModel(workspace, { provider: wanted.provider, model: wanted.model });
  return { provider: builtIn.provider, model: builtIn.id, builtIn };
}

function conversationId(workspace: Workspace, resume: string | undefined): string {
  if (resume === undefined) return newConversationId();
  const found = savedConversations(workspace).find(({ id }) => resume === "latest" || id === resume);
  if (found) return found.id;
  throw new UsageError(
    `There is no conversation ${resume === "latest" ? "to continue" : `"${resume}"`} in ${workspace.root}. Start a new one.`,
  );
}
