import { Readable, Writable } from "node:stream";
import {
  client,
  methods,
  ndJsonStream,
  PROTOCOL_VERSION,
  type PromptResponse,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk/unstable";
import { messageOf } from "../../core/errors.ts";
import type { Ending, TraceEvent } from "../../core/trace.ts";
import { loadConfig } from "../../platform/config.ts";
import { lines } from "../../platform/output.ts";
import { freePort } from "../../platform/ports.ts";
import { type Child, describeExit, startProcess } from "../../platform/process.ts";
import { serialQueue } from "../../platform/serial-queue.ts";
import { findWorkspace } from "../../platform/workspace.ts";
import { readOnlyProject } from "../../sandbox/read-only-project.ts";
import type { Turn } from "../agent.ts";
import { lastLines } from "../cli-agent.ts";
import { traceOf } from "../trace-of.ts";
import { CopilotMonitor } from "./copilot-monitor.ts";
import type { Monitor, MonitoredTurn } from "./monitor.ts";
import { OpenCodeMonitor } from "./opencode-monitor.ts";
import { refusal } from "./permissions.ts";
import type { AcpProgram } from "./programs.ts";
import { classify } from "./result.ts";
import { reasoningOption, wrongModel } from "./session-options.ts";
import { UpdateReader } from "./updates.ts";
import { UsageCounter } from "./usage.ts";

/** How long a program has to answer a cancellation, and so to say what it used. */
const CANCEL_MS = 1000;
/** Refusals that come before the protocol starts. */
const REFUSED_AT_START = /IneligibleTier|client is no longer supported|require an explicit model/;

/** One process, one session, one prompt. */
export function runSession(path: string, acp: AcpProgram, model: string | undefined, turn: Turn) {
  return traceOf(turn.signal, (emit, signal) =>
    supervise(path, acp, model, { ...turn, signal }, emit).catch(
      (error): Ending => ({ reason: "failed", message: messageOf(error) }),
    ),
  );
}

async function supervise(
  path: string,
  acp: AcpProgram,
  model: string | undefined,
  given: Turn,
  emit: (event: TraceEvent) => void,
): Promise<Ending> {
  const workspace = given.workspace ?? (await findWorkspace(given.cwd, given.env));
  const stopper = new AbortController();
  let stopped: Ending | undefined;
  const turn = { ...given, workspace, signal: AbortSignal.any([given.signal, stopper.signal]) };
  const updates = new UpdateReader(emit, acp.noticesInText);
  const serially = serialQueue();
  const session: MonitoredTurn = {
    acp,
    turn,
    config: loadConfig(workspace),
    updates,
    usage: new UsageCounter(acp, workspace, emit),
    emit,
    classify: (text, status) => classify(status ? `HTTP ${status}: ${text}` : text, acp, turn.env.TZ),
    stop(ending) {
      stopped ??= ending;
      stopper.abort();
    },
    allows: (call) => serially(() => allows(call, updates, turn)),
  };
  const launcher = turn.sandbox && !turn.mode ? await readOnlyProject(workspace, turn.cwd, turn) : turn.launcher;
  const monitor = await monitorFor(session);
  if (turn.signal.aborted) return { reason: "interrupted" };

  const undo = acp.prepare?.(turn);
  const args = [...acp.args(turn), ...(monitor.args ?? []), ...(model && acp.modelFlag ? [acp.modelFlag, model] : [])];
  const child = startProcess(path, args, {
    cwd: turn.cwd,
    env: { ...turn.env, ...acp.env?.(turn), ...monitor.env },
    interactive: true,
    launcher,
  });
  const stderr = lastLines(lines(child.stderr));
  let cancelTimer: NodeJS.Timeout | undefined;
  const stopSoon = () => {
    cancelTimer = setTimeout(child.stop, CANCEL_MS);
  };
  turn.signal.addEventListener("abort", stopSoon);

  const [outcome] = await Promise.allSettled([sendPrompt(child, model, monitor, session)]);
  await monitor.close?.();
  turn.signal.removeEventListener("abort", stopSoon);
  clearTimeout(cancelTimer);
  child.stop();
  const [exit] = await Promise.allSettled([child.exited]);
  undo?.();
  updates.flush();
  await session.usage.finish(outcome.status === "fulfilled" ? outcome.value : undefined, updates, model);

  if (given.signal.aborted) return { reason: "interrupted" };
  if (stopped) return stopped;
  if (exit.status === "rejected") {
    return { reason: "unavailable", message: `${messageOf(exit.reason)}. Reinstall it: ${acp.install}` };
  }
  const failure = (text: string) => monitor.failure ?? session.classify(text);
  if (updates.error) return failure(updates.error);
  if (outcome.status === "fulfilled") return endingOf(outcome.value, updates);
  if (outcome.reason instanceof RequestError) return failure(describe(outcome.reason));
  const message = [`${acp.program} ${describeExit(exit.value)} without a result`, ...(await stderr)].join(": ");
  return REFUSED_AT_START.test(message) ? failure(message) : { reason: "failed", message };
}

async function monitorFor(session: MonitoredTurn): Promise<Monitor> {
  switch (session.acp.program) {
    case "copilot":
      return new CopilotMonitor(session);
    case "opencode":
      // OpenCode can choose a port itself, but does not say which.
      return new OpenCodeMonitor(session, await freePort());
    default:
      return {};
  }
}

function sendPrompt(
  child: Child,
  model: string | undefined,
  monitor: Monitor,
  monitored: MonitoredTurn,
): Promise<PromptResponse> {
  const { acp, turn, config, updates, stop } = monitored;
  const { session } = methods.agent;
  return client({ name: "pawl" })
    .onNotification(methods.client.session.update, ({ params }) => updates.read(params.update))
    .onNotification("*", ({ params }) => monitor.read?.(params))
    .onRequest(methods.client.session.requestPermission, ({ params }) => permit(params, monitored))
    .connectWith(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (agent) => {
      const clientCapabilities = { _meta: monitor.capabilities };
      await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities });
      const opened = await agent.request(session.new, { cwd: turn.cwd, mcpServers: [] });
      const { sessionId } = opened;
      const { configOptions } =
        model && !acp.modelFlag
          ? await agent.request(session.setConfigOption, { sessionId, configId: "model", value: model })
          : opened;
      const refused = model && acp.replacesModel && wrongModel(configOptions, model, acp.program);
      if (refused) stop(refused);
      turn.signal.throwIfAborted();
      const level = config.reasoning ?? acp.defaultReasoning;
      const reasoning = level && reasoningOption(configOptions, level);
      if (reasoning) await agent.request(session.setConfigOption, { sessionId, ...reasoning });
      await monitor.open?.(sessionId);
      turn.signal.throwIfAborted();
      turn.signal.addEventListener("abort", () => agent.notify(session.cancel, { sessionId }).catch(() => {}));
      return agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text: turn.prompt }] });
    });
}

async function allows(toolCall: ToolCallUpdate, updates: UpdateReader, turn: Turn): Promise<boolean> {
  const call = updates.asked(toolCall);
  const reason = await refusal(call, turn).catch(messageOf);
  if (reason) updates.refuse(call, reason);
  return !reason && !turn.signal.aborted;
}

/** Never "always": the program would store that, and it would outlast the turn and its mode. */
async function permit(
  { toolCall, options }: RequestPermissionRequest,
  { allows, turn }: MonitoredTurn,
): Promise<RequestPermissionResponse> {
  const wanted = (await allows(toolCall)) ? "allow_once" : "reject_once";
  const option = options.find(({ kind }) => kind === wanted);
  if (!option || turn.signal.aborted) return { outcome: { outcome: "cancelled" } };
  return { outcome: { outcome: "selected", optionId: option.optionId } };
}

function endingOf({ stopReason }: PromptResponse, { refused }: UpdateReader): Ending {
  if (refused.size > 0) return { reason: "denied", calls: [...refused] };
  if (stopReason === "end_turn") return { reason: "completed" };
  return { reason: "failed", message: `it stopped early (${stopReason.replaceAll("_", " ")})` };
}

/** Gemini gives the HTTP status as the code, and others keep the cause in `data`. */
function describe({ code, message, data }: RequestError): string {
  // Numbers in a response's headers would be read as its status.
  const cause = data && JSON.stringify(data, (key, value) => (key === "headers" ? undefined : value));
  return [code > 0 && `HTTP ${code}`, message, cause].filter(Boolean).join(": ");
}
