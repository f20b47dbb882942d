import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { MINUTE } from "../../core/duration.ts";
import { joinParagraphs, oneLine } from "../../core/text.ts";
import type { Ending } from "../../core/trace.ts";
import { lacksVision, type Message, type Model, ModelError } from "../../models/model.ts";
import { webSearchOf } from "../../models/web-search.ts";
import { type Config, loadConfig } from "../../platform/config.ts";
import type { Remind } from "../agent.ts";
import type { Attachment } from "./attachments.ts";
import { ContextWindow, type Inspection } from "./context/context.ts";
import { pawlNote, type Recall } from "./context/request-message.ts";
import { textOf } from "./context/tokens.ts";
import type { Conversation } from "./conversation.ts";
import type { Customization } from "./customization/customization.ts";
import { HookRunner } from "./customization/hooks.ts";
import { NestedInstructions } from "./customization/nested-instructions.ts";
import type { LessonsOnDemand } from "./lessons-on-demand.ts";
import { type McpServers, openMcpTools } from "./mcp/servers.ts";
import { type GateOptions, SessionGate } from "./permissions/session-gate.ts";
import { PlanExecutor } from "./plan/executor.ts";
import { complexityOf, type Plan, pendingSteps } from "./plan/plan.ts";
import { ASK_FOR_PLAN, PLAN_MODE_OFF, PLAN_MODE_ON } from "./plan/prompts.ts";
import { type AgentState, compact, type ReactOutcome, react } from "./react.ts";
import { type ChangeListener, type Emit, Toolbox } from "./toolbox.ts";
import { TOOLS } from "./tools/all.ts";
import { BackgroundCommands } from "./tools/background.ts";
import { PlanReceiver } from "./tools/plan.ts";
import { skillTools } from "./tools/skill.ts";
import { taskTool } from "./tools/task.ts";
import { webSearchTool } from "./tools/web-search.ts";

export interface SessionOptions extends Omit<GateOptions, "readable" | "warn"> {
  model: Model;
  /** The session closes it. */
  conversation: Conversation;
  /** For results too long to send whole. */
  scratchDir: string;
  readable?: string[];
  /** The caller closes it. */
  lessons: LessonsOnDemand;
  recall?: Recall;
  remind?: Remind;
  emit: Emit;
  /** The rest is for the user's own folder. A run has none of it. */
  customization?: Customization;
  changes?: ChangeListener;
  /** Takes the messages that the user has typed since the last step. */
  steering?(signal: AbortSignal): Promise<Attachment[]>;
}

/** How a turn ended, and the final answer if it came to one. */
export interface TurnResult {
  ending: Ending;
  answer: string;
}

const DEFAULTS = { iterations: 200, threshold: 5, stepIterations: 25, stepTimeoutMs: 30 * MINUTE };
/** A Stop hook that never relents must not keep a turn going for ever. */
const MOST_STOP_BLOCKS = 5;

/** The built-in agent at work on one conversation. One turn runs at a time. */
export class Session {
  readonly agent: AgentState;
  readonly background = new BackgroundCommands();
  private readonly planReceiver = new PlanReceiver();
  private readonly hooks: HookRunner | undefined;
  private readonly nestedInstructions: NestedInstructions | undefined;
  /** Read or written since the model's last step. */
  private readonly paths: string[] = [];
  /** Whether the model was last told that plan mode is on. */
  private toldPlanMode: boolean;

  private constructor(
    private readonly options: SessionOptions,
    private readonly config: Config,
    readonly gate: SessionGate,
    readonly mcp: McpServers,
  ) {
    const { workspace, model, conversation, root, cwd, env, emit, customization, changes } = options;
    const warn = warnThrough(options);
    if (customization?.hooks.length) {
      const sessionId = basename(options.scratchDir);
      this.hooks = new HookRunner(customization.hooks, { root, cwd, env, sessionId, mode: () => gate.mode, warn });
    }
    this.nestedInstructions = customization && new NestedInstructions(workspace, warn);
    this.toldPlanMode = saysPlanMode(conversation.messages);

    const task = taskTool(
      () => this.agent,
      (toolbox) => this.contextFor(toolbox, "sub-agent"),
    );
    // A run's sandbox keeps the agent off the network, so a run has no search either.
    const search = customization && webSearchOf(model) ? [webSearchTool(() => this.agent)] : [];
    const skills = skillTools(customization?.promptFiles ?? []);
    const tools = [...TOOLS, task, this.planReceiver.tool, ...skills, this.background.tool, ...search, ...mcp.tools];
    const place = {
      cwd,
      env,
      spillDir: spillDirOf(options),
      lessons: () => options.lessons.open(),
      noImages: () => this.noImages(),
      background: this.background,
    };
    const toolbox = new Toolbox(tools, gate, place, {
      hooks: this.hooks,
      changes,
      onPath: (path) => this.paths.push(path),
      remind: options.remind,
    });
    this.agent = {
      model,
      conversation,
      toolbox,
      emit,
      context: this.contextFor(toolbox, "main"),
      updates: (signal) => this.updates(signal),
      onCompact: () => this.nestedInstructions?.forget(),
    };
  }

  static async open(options: SessionOptions): Promise<Session> {
    const { workspace, env, readable = [] } = options;
    const warn = warnThrough(options);
    const config = loadConfig(workspace);
    const gate = new SessionGate({ ...options, warn, readable: [...readable, spillDirOf(options)] });
    const checkout = options.sandbox ? options.root : undefined;
    return new Session(options, config, gate, await openMcpTools(workspace, env, warn, { checkout }));
  }

  /** A new request. It sets aside a plan that was cut off. Only `goal`, the user's own part, can call for a plan. */
  prompt(request: string, signal: AbortSignal, attachments: Attachment[] = [], goal = request): Promise<TurnResult> {
    return this.turn(signal, async () => {
      const { conversation, context } = this.agent;
      const complex = complexityOf(goal) >= (this.config.planner?.threshold ?? DEFAULTS.threshold);
      if (conversation.plan) conversation.savePlan(undefined);
      const notes = [
        ...(this.nestedInstructions?.newFor([this.options.cwd, ...this.paths.splice(0)]) ?? []),
        ...(complex ? [ASK_FOR_PLAN] : []),
        ...this.planModeNote(true),
      ];
      conversation.append(await context.requestMessage(request, notes, attachments));
      return this.work(complex, signal);
    });
  }

  /** Goes on with a turn that was cut off, without redoing the plan's finished steps. */
  resume(signal: AbortSignal, note?: string, attachments: Attachment[] = []): Promise<TurnResult> {
    return this.turn(signal, async () => {
      const { conversation } = this.agent;
      const modeChange = this.planModeNote(false);
      const said = joinParagraphs([note, modeChange.length > 0 && pawlNote(modeChange)]);
      if (said) conversation.say(said);
      if (attachments.length > 0) conversation.append({ role: "user", content: attachments });
      if (conversation.plan) return this.follow(conversation.plan, signal);
      if (!conversation.unfinished) conversation.say("Go on.");
      // It may have been cut off while it was drawing up a plan.
      return this.work(true, signal);
    });
  }

  compact(signal: AbortSignal): Promise<void> {
    return compact(this.agent, true, signal);
  }

  inspect(): Promise<Inspection> {
    return this.agent.context.inspect(this.agent.conversation.messages, this.agent.model);
  }

  /** Call it after cutting the conversation short. */
  historyChanged(): void {
    this.agent.context.reset();
    this.nestedInstructions?.forget();
    this.toldPlanMode = saysPlanMode(this.agent.conversation.messages);
  }

  /** Runs a command as if the model had called `bash`, so the same permissions, sandbox and hooks apply. */
  async runCommand(command: string, signal: AbortSignal): Promise<string> {
    const call = { id: `command-${randomUUID()}`, name: "bash", input: JSON.stringify({ command }) };
    const [result] = await this.agent.toolbox.run([call], signal, this.agent.emit);
    return result?.output.replace(/\n?\[The command exited with code 0\]$/, "") ?? "";
  }

  /** Why the present model cannot be sent images, if it cannot. */
  noImages(): string | undefined {
    return lacksVision(this.agent.model) ? `${this.agent.model.id} takes no images.` : undefined;
  }

  async close(): Promise<void> {
    this.agent.conversation.close();
    await Promise.allSettled([this.gate.close(), this.mcp.close(), this.background.close()]);
  }

  private async updates(signal: AbortSignal): Promise<Attachment[]> {
    const paths = this.paths.splice(0);
    const notes = [...(this.nestedInstructions?.newFor(paths) ?? []), ...this.planModeNote(false)];
    const typed = (await this.options.steering?.(signal)) ?? [];
    return notes.length > 0 ? [...typed, { type: "text", text: pawlNote(notes) }] : typed;
  }

  /** Says that plan mode has begun or ended. With `remind`, also that it is still on. */
  private planModeNote(remind: boolean): string[] {
    const [was, is] = [this.toldPlanMode, this.gate.mode === "plan"];
    this.toldPlanMode = is;
    if (is) return remind || !was ? [PLAN_MODE_ON] : [];
    return was ? [PLAN_MODE_OFF] : [];
  }

  /** A model that was asked for a plan may just do the work instead. */
  private async work(mayPlan: boolean, signal: AbortSignal): Promise<ReactOutcome> {
    const iterations = this.config.maxIterations ?? DEFAULTS.iterations;
    if (!mayPlan) return react(this.agent, { iterations, signal });
    const { result, steps } = await this.planReceiver.expect((pause) =>
      react(this.agent, { iterations, signal, pause }),
    );
    return steps ? this.follow({ steps: pendingSteps(steps), replans: 0 }, signal) : result;
  }

  private async follow(plan: Plan, signal: AbortSignal): Promise<ReactOutcome> {
    const { stepIterations = DEFAULTS.stepIterations, stepTimeout = DEFAULTS.stepTimeoutMs } =
      this.config.planner ?? {};
    const executor = new PlanExecutor(
      this.agent,
      plan,
      this.planReceiver,
      { iterations: stepIterations, timeoutMs: stepTimeout },
      signal,
    );
    if (this.gate.mode !== "plan") return executor.run();
    executor.announce();
    const text = `The plan, of which plan mode carries out nothing:\n${plan.steps.map(({ name }, i) => `${i + 1}. ${name}`).join("\n")}`;
    this.agent.emit({ type: "text", text });
    return { kind: "answered", text };
  }

  private async afterStopHooks(first: ReactOutcome, signal: AbortSignal): Promise<ReactOutcome> {
    let outcome = first;
    const { changes } = this.options;
    for (let blocks = 0; this.hooks?.has("Stop") && outcome.kind === "answered"; blocks++) {
      // What a formatter changes here belongs to the turn.
      await changes?.beforeChange();
      const { block } = await this.hooks.atStop(outcome.text, blocks > 0, signal).finally(() => changes?.afterChange());
      if (!block) break;
      if (blocks === MOST_STOP_BLOCKS) {
        return { ...outcome, unmet: `a Stop hook has objected ${blocks + 1} times: ${oneLine(block)}` };
      }
      this.agent.emit({ type: "notice", text: `A Stop hook keeps the agent going: ${oneLine(block)}` });
      this.agent.conversation.say(pawlNote([`A hook of this project says that you are not done: ${block}`]));
      outcome = await this.work(false, signal);
    }
    return outcome;
  }

  private async turn(signal: AbortSignal, work: () => Promise<ReactOutcome>): Promise<TurnResult> {
    const result = await work()
      .then((outcome) => this.afterStopHooks(outcome, signal))
      .then(resultOf, (error) => {
        if (signal.aborted) return { ending: { reason: "interrupted" }, answer: "" } as const;
        if (error instanceof ModelError) return { ending: endingOf(error), answer: "" };
        throw error;
      });
    this.agent.emit({ type: "end", ending: result.ending });
    return result;
  }

  private contextFor(toolbox: Toolbox, role: "main" | "sub-agent"): ContextWindow {
    return new ContextWindow({
      ...this.options,
      role,
      tools: toolbox.definitions(),
      lessons: () => this.options.lessons.open(),
      warn: warnThrough(this.options),
    });
  }
}

function saysPlanMode(history: Message[]): boolean {
  const said = history.filter(({ role }) => role === "user").map(textOf);
  return (
    said.findLast((text) => text.includes(PLAN_MODE_ON) || text.includes(PLAN_MODE_OFF))?.includes(PLAN_MODE_ON) ??
    false
  );
}

function spillDirOf({ scratchDir }: SessionOptions): string {
  return join(scratchDir, "output");
}

function warnThrough({ emit }: SessionOptions): (text: string) => void {
  return (text) => emit({ type: "notice", text, warning: true });
}

function resultOf(outcome: ReactOutcome): TurnResult {
  if (outcome.kind === "gave-up") return { ending: { reason: "failed", message: outcome.reason }, answer: "" };
  const { text: answer = "", unmet } = outcome.kind === "answered" ? outcome : {};
  return { ending: unmet ? { reason: "failed", message: unmet } : { reason: "completed" }, answer };
}

function endingOf({ fault, message, retryAt }: ModelError): Ending {
  switch (fault) {
    case "refused":
    case "no-tool-support":
      return { reason: "unavailable", message };
    case "rate-limit":
      return { reason: "usage-limit", message, resetsAt: retryAt };
    case "unreachable":
      return { reason: "overloaded", message };
    case "context-overflow":
    case "bad-request":
      return { reason: "failed", message };
  }
}
