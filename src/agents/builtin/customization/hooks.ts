// Command hooks, as Claude Code defines them: JSON on stdin, and exit code 2 or JSON on stdout to object.
import { join, relative } from "node:path";
import { z } from "zod";
import { formatDuration, SECOND } from "../../../core/duration.ts";
import { messageOf } from "../../../core/errors.ts";
import { parseJson } from "../../../core/json.ts";
import type { Mode } from "../../../core/permission.ts";
import { oneLine, shellQuote } from "../../../core/text.ts";
import { lines } from "../../../platform/output.ts";
import type { Env } from "../../../platform/paths.ts";
import { describeExit } from "../../../platform/process.ts";
import { readTextIfPresent } from "../../../platform/text-file.ts";
import { claudeToolName, matchesWildcard, SETTINGS_FILES, splitRule } from "../../claude-settings.ts";
import { startBash } from "../permissions/session-gate.ts";
import { absolutePath } from "../tools/files.ts";
import { keyless } from "../tools/keyless.ts";

const EVENTS = ["PreToolUse", "PostToolUse", "Stop"];
const DEFAULT_SECONDS = 600;
const LONGEST_SECONDS = 3600;
const NOT_STARTED = [126, 127];
const OUTPUT_LIMIT = 20_000;

const MODE_NAMES: Record<Mode, string> = {
  normal: "default",
  "accept-edits": "acceptEdits",
  plan: "plan",
  "auto-accept": "bypassPermissions",
};

const handler = z.object({
  type: z.string().default("command"),
  command: z.string().optional(),
  args: z.array(z.string()).optional(),
  timeout: z.number().positive().default(DEFAULT_SECONDS),
  if: z.string().optional(),
});
const group = z.object({ matcher: z.string().default(""), hooks: z.array(handler) });
const settings = z.object({
  disableAllHooks: z.boolean().optional(),
  hooks: z.record(z.string(), z.array(group)).default({}),
});
// An odd field, such as Python's None, must not cost the objection beside it.
const said = z.string().optional().catch(undefined);
const answer = z.object({
  decision: said,
  reason: said,
  continue: z.unknown().optional(),
  stopReason: said,
  systemMessage: said,
  hookSpecificOutput: z
    .object({
      permissionDecision: said,
      permissionDecisionReason: said,
      additionalContext: said,
      updatedInput: z.unknown().optional(),
    })
    .nullish(),
});

export interface Hook {
  event: string;
  matcher: string;
  /** A further filter, such as `Bash(git push*)`. */
  condition?: string;
  command: string;
  timeoutMs: number;
}

/** What the hooks of one event say. Each text is for the model, or for the permission question. */
export interface HookResult {
  block?: string;
  ask?: string;
  context?: string;
}

export function readHooks(root: string, warn: (text: string) => void): Hook[] {
  const files = SETTINGS_FILES.flatMap((file) => {
    try {
      return settings.parse(JSON.parse(readTextIfPresent(join(root, file))?.trim() || "{}"));
    } catch (error) {
      const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
      warn(`${file}: going on without its hooks: ${oneLine(cause, 300)}`);
      return [];
    }
  });
  if (files.findLast((file) => file.disableAllHooks !== undefined)?.disableAllHooks) return [];

  const hooks: Hook[] = [];
  const unsupported = new Set<string>();
  for (const [event, groups] of files.flatMap((file) => Object.entries(file.hooks))) {
    for (const { matcher, hooks: handlers } of groups) {
      for (const { type, command, args, timeout, if: condition } of handlers) {
        const timeoutMs = Math.min(timeout, LONGEST_SECONDS) * SECOND;
        if (!EVENTS.includes(event)) unsupported.add(event);
        else if (type !== "command" || !command) unsupported.add(`${event} (${type})`);
        else if (!patternOf(matcher)) warn(`.claude: the hook matcher "${matcher}" is not a regular expression.`);
        else
          hooks.push({
            event,
            matcher,
            condition,
            command: args ? withoutShell([command, ...args], root) : command,
            timeoutMs,
          });
      }
    }
  }
  if (unsupported.size > 0) warn(`.claude: Pawl does not run these hooks: ${[...unsupported].join(", ")}.`);
  return hooks;
}

/** With `args`, the command is a program, and nothing but the project's folder is expanded. */
function withoutShell(words: string[], root: string): string {
  return `exec ${words.map((word) => shellQuote(word.replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => root))).join(" ")}`;
}

/** A list of names must match whole, so that `Edit` is not `NotebookEdit`. Anything else is a regular expression. */
function patternOf(matcher: string): RegExp | undefined {
  if (matcher === "" || matcher === "*") return /^/;
  if (/^[\w|, -]+$/.test(matcher)) return new RegExp(`^(${matcher.trim().replace(/ *[|,] */g, "|")})$`);
  try {
    return new RegExp(matcher);
  } catch {
    return undefined;
  }
}

interface HookOptions {
  root: string;
  cwd: string;
  env: Env;
  sessionId: string;
  mode(): Mode;
  warn(text: string): void;
}

/** Runs trusted hooks. One that fails is a warning. A guard that gave no answer at all leaves the call to the user. */
export class HookRunner {
  constructor(
    private readonly hooks: Hook[],
    private readonly options: HookOptions,
  ) {}

  has(event: string): boolean {
    return this.hooks.some((hook) => hook.event === event);
  }

  beforeTool(call: HookCall, signal: AbortSignal): Promise<HookResult> {
    return this.forTool("PreToolUse", call, {}, signal);
  }

  afterTool(call: HookCall, output: string, signal: AbortSignal): Promise<HookResult> {
    return this.forTool("PostToolUse", call, { tool_response: { success: true, stdout: output } }, signal);
  }

  /** `again` says that a hook has already kept this turn going. */
  atStop(answer: string, again: boolean, signal: AbortSignal): Promise<HookResult> {
    const hooks = this.hooks.filter(({ event }) => event === "Stop");
    return this.runAll(hooks, { stop_hook_active: again, last_assistant_message: answer }, signal);
  }

  private forTool(event: string, { id, tool, input }: HookCall, more: object, signal: AbortSignal) {
    const name = claudeToolName(tool);
    const { path, command } =
      z.object({ path: z.string().optional(), command: z.string().optional() }).safeParse(input).data ?? {};
    const { root, cwd, env } = this.options;
    const file = path && absolutePath(path, { cwd, env });
    const spellings = file ? [path, file, relative(root, file)] : [""];
    const subjects = command ? [command, ...command.split(/&&|\|\|?|[;\n]/)] : spellings;
    const hooks = this.hooks.filter(
      (hook) => hook.event === event && patternOf(hook.matcher)?.test(name) && meets(hook.condition, name, subjects),
    );
    const tool_input = { ...Object(input), ...(tool.endsWith("_file") && { file_path: file }) };
    return this.runAll(hooks, { tool_name: name, tool_input, tool_use_id: id, ...more }, signal);
  }

  private async runAll(hooks: Hook[], fields: object, signal: AbortSignal): Promise<HookResult> {
    const distinct = new Map(hooks.map((hook) => [hook.command, hook]));
    const results = await Promise.all([...distinct.values()].map((hook) => this.run(hook, fields, signal)));
    const joined = (key: keyof HookResult) => results.flatMap((result) => result[key] ?? []).join("\n") || undefined;
    return { block: joined("block"), ask: joined("ask"), context: joined("context") };
  }

  private async run({ event, command, timeoutMs }: Hook, fields: object, signal: AbortSignal): Promise<HookResult> {
    const { root, cwd, env, sessionId, mode, warn } = this.options;
    const common = { session_id: sessionId, cwd, permission_mode: MODE_NAMES[mode()], hook_event_name: event };
    const input = JSON.stringify({ ...common, ...fields });
    const hookEnv = { ...keyless(env), CLAUDE_PROJECT_DIR: root };
    const child = startBash(command, { cwd, env: hookEnv, input, timeoutMs, signal });
    const [exit, stdout, stderr] = await Promise.all([child.exited, startOf(child.stdout), startOf(child.stderr)]);
    if (signal.aborted) return {};
    if (exit.code === 2 && !exit.timedOut) return { block: stderr || "It gave no reason." };
    if (exit.code !== 0 || exit.timedOut) {
      const ending = exit.timedOut ? `was stopped after ${formatDuration(timeoutMs)}` : describeExit(exit);
      const failure = `The ${event} hook \`${oneLine(command, 80)}\` ${ending}${stderr ? `: ${oneLine(stderr)}` : "."}`;
      warn(failure);
      return exit.timedOut || exit.code === null || NOT_STARTED.includes(exit.code) ? { ask: failure } : {};
    }
    const reply = parseJson(answer, stdout) ?? {};
    const { decision, reason, stopReason, systemMessage, hookSpecificOutput: specific } = reply;
    if (systemMessage) warn(systemMessage);
    const why = specific?.permissionDecisionReason || reason || stopReason || "It gave no reason.";
    const halts = reply.continue === false && event !== "Stop";
    const rewrites = specific?.updatedInput ? "It would have changed the call, which Pawl does not do." : undefined;
    return {
      block: halts || decision === "block" || specific?.permissionDecision === "deny" ? why : undefined,
      ask: specific?.permissionDecision === "ask" ? why : rewrites,
      context: specific?.additionalContext,
    };
  }
}

interface HookCall {
  id: string;
  tool: string;
  input: unknown;
}

/** A condition is `Tool` or `Tool(pattern)`, in which `*` stands for any text. */
function meets(condition: string | undefined, tool: string, subjects: string[]): boolean {
  const { tool: name, pattern = "*" } = splitRule(condition || tool);
  return name === tool && subjects.some((subject) => matchesWildcard(pattern, subject.trim()));
}

async function startOf(stream: Parameters<typeof lines>[0]): Promise<string> {
  let text = "";
  for await (const line of lines(stream)) if (text.length < OUTPUT_LIMIT) text += `${line}\n`;
  return text.slice(0, OUTPUT_LIMIT).trim();
}
