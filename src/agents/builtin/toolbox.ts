import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { parseJson } from "../../core/json.ts";
import { didYouMean } from "../../core/suggest.ts";
import type { LiveEvent, ToolCall, ToolResult } from "../../core/trace.ts";
import type { ModelRequest, Reply } from "../../models/model.ts";
import type { Remind } from "../agent.ts";
import { pawlNote } from "./context/request-message.ts";
import type { HookRunner } from "./customization/hooks.ts";
import { type Access, type PermissionDecision, subjectOf } from "./permissions/gate.ts";
import type { SessionGate } from "./permissions/session-gate.ts";
import { absolutePath } from "./tools/files.ts";
import { cutResult } from "./tools/long-output.ts";
import { schemaOf, type Tool, type ToolContext, type ToolOutput } from "./tools/tool.ts";
import { USE_TOOL, useTool, useToolInput } from "./tools/use-tool.ts";

export type Emit = (event: LiveEvent) => void;
export type Call = Reply["calls"][number];

export interface CallResult extends ToolOutput {
  call: Call;
  denied?: boolean;
  /** Its tool or its arguments were not understood. */
  malformed?: boolean;
}

/** Is told around each call that may change files. */
export interface ChangeListener {
  /** `path` is the one file that the call writes. A command may write any. */
  beforeChange(path?: string): Promise<void>;
  afterChange(path?: string): void;
}

interface CallListeners {
  hooks?: HookRunner;
  changes?: ChangeListener;
  /** Gets the absolute path of each file or folder that a call has read or written. */
  onPath?(path: string): void;
  remind?: Remind;
}

type Prepared = { call: Call; input: unknown } & ({ tool: Tool; access: Access } | { fault: string });

/** Runs a model's tool calls through the gate. Whatever goes wrong with a call is its result, never an exception. */
export class Toolbox {
  private readonly seen = new Map<string, string>();
  private readonly callable: Tool[];

  constructor(
    readonly tools: Tool[],
    private readonly gate: SessionGate,
    private readonly place: Omit<ToolContext, "signal" | "seen">,
    private readonly listeners: CallListeners = {},
    private readonly denials: { calls: string[] } = { calls: [] },
  ) {
    const onDemand = tools.filter((tool) => tool.onDemand);
    this.callable = onDemand.length > 0 ? [...tools, useTool(onDemand)] : tools;
  }

  /**
   * The latest calls that were denied since the last one that was allowed to change something, a sub-agent's included.
   * Every denial makes it a new list.
   */
  get denied(): string[] {
    return this.denials.calls;
  }

  /** A sub-agent's: the same gate, and only tools that this one has. A lesson comes once, and is left for the parent. */
  subset(wanted: (tool: Tool) => boolean): Toolbox {
    const listeners = { ...this.listeners, remind: undefined };
    return new Toolbox(this.tools.filter(wanted), this.gate, this.place, listeners, this.denials);
  }

  definitions(): NonNullable<ModelRequest["tools"]> {
    return this.callable
      .filter((tool) => !tool.onDemand)
      .map((tool) => ({
        type: "function",
        name: tool.name,
        description: tool.description,
        inputSchema: schemaOf(tool),
      }));
  }

  /** Results are in the order of the calls. Neighbours that only read run together; any other runs alone. */
  async run(calls: Call[], signal: AbortSignal, emit: Emit): Promise<CallResult[]> {
    const results: Promise<CallResult>[] = [];
    for (const prepared of calls.map((call) => this.prepare(call))) {
      const alone = "tool" in prepared && calls.length > 1 && !this.gate.onlyReads(prepared.access);
      if (alone) await Promise.all(results);
      results.push(this.report(prepared, signal, emit));
      if (alone) await Promise.all(results);
    }
    return Promise.all(results);
  }

  private prepare(call: Call): Prepared {
    const indirect = call.name === USE_TOOL ? parseJson(useToolInput, call.input) : undefined;
    if (indirect?.input && indirect.name !== USE_TOOL) {
      return { ...this.prepare({ ...call, name: indirect.name, input: JSON.stringify(indirect.input) }), call };
    }
    const tool = this.callable.find(({ name }) => name === call.name);
    const names = this.tools.map(({ name }) => name);
    if (!tool)
      return {
        call,
        input: call.input,
        fault: `There is no tool "${call.name}".${didYouMean(call.name, names)} The tools are ${names.join(", ")}.`,
      };
    try {
      const input = tool.input.parse(JSON.parse(call.input.trim() || "{}"));
      return { call, input, tool, access: tool.access(input) };
    } catch (error) {
      const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
      return { call, input: call.input, fault: `The arguments of ${call.name} are not valid: ${cause}` };
    }
  }

  private async report(prepared: Prepared, signal: AbortSignal, emit: Emit): Promise<CallResult> {
    const { call, input } = prepared;
    const access = "access" in prepared ? prepared.access : undefined;
    const about =
      access?.kind === "command"
        ? { command: access.command }
        : access && "path" in access
          ? { path: access.path }
          : {};
    const called: ToolCall = {
      type: "tool-call",
      id: call.id,
      tool: "tool" in prepared ? prepared.tool.name : call.name,
      input,
      ...about,
    };
    emit(called);
    const result = await this.execute(prepared, signal, emit).catch((error): Omit<CallResult, "call"> => {
      return { output: signal.aborted ? "The call was cancelled." : messageOf(error), failed: true };
    });
    const output = cutResult(result.output, this.place.spillDir) || "(no output)";
    const answered: ToolResult = {
      type: "tool-result",
      id: call.id,
      output,
      failed: result.failed ?? false,
      diff: result.diff,
    };
    emit(answered);
    const path = called.path && absolutePath(called.path, this.place);
    // The call's result matters more than a store that cannot be read.
    const lessons = await this.listeners.remind?.([{ ...called, path }, answered]).catch(() => "");
    return { ...result, output: lessons ? `${output}\n\n${pawlNote([lessons])}` : output, call };
  }

  private async execute(prepared: Prepared, signal: AbortSignal, emit: Emit): Promise<Omit<CallResult, "call">> {
    if ("fault" in prepared) return { output: prepared.fault, failed: true, malformed: true };
    signal.throwIfAborted();
    const { call, tool, input, access } = prepared;
    const context = { ...this.place, seen: this.seen, signal };
    const preview = async () => tool.preview?.(input, context);
    const { hooks, onPath } = this.listeners;
    const hookCall = { id: call.id, tool: tool.name, input };
    const before = await hooks?.beforeTool(hookCall, signal);
    const decision: PermissionDecision = before?.block
      ? { allowed: false, reason: `A hook of this project blocked the call: ${before.block}` }
      : await this.gate.authorize(
          { callId: call.id, tool: tool.name, access, preview, askBecause: before?.ask },
          signal,
        );
    signal.throwIfAborted();
    if (!decision.allowed) {
      this.denials.calls = [...this.denied.slice(-4), nameOf(tool, access)];
      return { output: decision.reason, failed: true, denied: true };
    }
    if (this.denied.length > 0 && this.acts(access)) this.denials.calls = [];
    if ("path" in access) onPath?.(absolutePath(access.path, context));

    const changes =
      access.kind !== "fetch" && this.listeners.changes && this.acts(access) ? this.listeners.changes : undefined;
    const written = access.kind === "write" ? absolutePath(access.path, context) : undefined;
    await changes?.beforeChange(written);
    try {
      signal.throwIfAborted();
      const progress = (tail: string) => emit({ type: "tool-progress", id: call.id, tail });
      const result = await tool.run(input, { ...context, ...decision, callId: call.id, progress });
      const after = result.failed ? undefined : await hooks?.afterTool(hookCall, result.output, signal);
      const remarks = [before?.context, after?.block, after?.context].filter(Boolean);
      if (remarks.length === 0) return result;
      return {
        ...result,
        output: `${result.output}

[A hook of this project says: ${remarks.join("\n")}]`,
      };
    } finally {
      changes?.afterChange(written);
    }
  }

  /** A sub-agent's own calls count, and not the one that started it. */
  private acts(access: Access): boolean {
    return access.kind === "other" ? access.level !== "READ" : !this.gate.onlyReads(access);
  }
}

function nameOf(tool: Tool, access: Access): string {
  return access.kind === "command" || access.kind === "other" ? subjectOf(access) : `${tool.name} ${subjectOf(access)}`;
}
