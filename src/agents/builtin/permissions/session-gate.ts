import { join } from "node:path";
import type { AskPermission, Mode } from "../../../core/permission.ts";
import { loadConfig } from "../../../platform/config.ts";
import { type Env, which } from "../../../platform/paths.ts";
import { type Child, type ProcessOptions, startProcess, withLibraryPaths } from "../../../platform/process.ts";
import { serialQueue } from "../../../platform/serial-queue.ts";
import type { Workspace } from "../../../platform/workspace.ts";
import { isAllowed, notAllowed } from "../../../sandbox/network.ts";
import { type Places, placesOf, writablePaths } from "../../../sandbox/places.ts";
import { Sandbox } from "../../../sandbox/sandbox.ts";
import type { Rule } from "../../claude-settings.ts";
import { assess, runsUnasked } from "./assess.ts";
import { type Access, type Assessment, type PermissionDecision, type PermissionRequest, subjectOf } from "./gate.ts";
import { Grants } from "./grants.ts";
import { PermissionRules } from "./rules.ts";

export interface GateOptions {
  /** Whose config, trust and memory apply. */
  workspace: Workspace;
  /** The folder that may be written to: the user's tree, or a run's checkout. */
  root: string;
  /** Where in it the work starts. */
  cwd: string;
  env: Env;
  mode: Mode;
  /** False lets commands and fetches that nobody approved go unconfined. */
  sandbox: boolean;
  readable: string[];
  writable?: string[];
  /** Without it, a question is a denial. */
  ask?: AskPermission;
  /** Default: none, and none can be saved. */
  grants?: Grants;
  warn(text: string): void;
}

/** Allows or denies every tool call of one session and its sub-agents. */
export class SessionGate {
  mode: Mode;
  private readonly places: Places;
  private readonly allowList: string[];
  private readonly sandbox: Sandbox | undefined;
  private readonly grants: Grants;
  private readonly rules: PermissionRules;
  private readonly inTurn = serialQueue();
  private warned = false;

  constructor(private readonly options: GateOptions) {
    const { workspace, root, cwd, env, readable } = options;
    // A run's checkout borrows its objects from the repository, which may itself lie in Pawl's home.
    const objects =
      workspace.repository && root !== workspace.root ? [join(workspace.repository.commonDir, "objects")] : [];
    this.mode = options.mode;
    this.grants = options.grants ?? new Grants();
    this.places = placesOf(root, cwd, workspace.env, [...readable, ...objects]);
    this.rules = new PermissionRules(workspace, this.places);
    const config = loadConfig(workspace);
    this.allowList = config.sandbox?.allowedDomains ?? [];
    const settings = {
      allowList: this.allowList,
      allowWrite: [...writablePaths(config, workspace, root), ...(options.writable ?? [])],
      warn: options.warn,
    };
    this.sandbox = options.sandbox ? new Sandbox(this.places, settings, env) : undefined;
  }

  /** Whether the call provably only reads, so that it may run beside others. */
  onlyReads(access: Access): boolean {
    return !(access.kind === "other" && access.exclusive) && assess(access, this.places).level === "READ";
  }

  /** A denial's reason is for the model. Questions are put one at a time. Throws only the signal's reason. */
  async authorize(request: PermissionRequest, signal: AbortSignal): Promise<PermissionDecision> {
    signal.throwIfAborted();
    const { access } = request;
    const assessment = assess(access, this.places);
    const { level } = assessment;
    if (this.mode === "plan" && level !== "READ") return { allowed: false, reason: inPlanMode(assessment) };
    const rule = this.rules.find(request.tool, access);
    if (rule?.effect === "deny") return { allowed: false, reason: deniedBy(rule) };
    const asker = rule
      ? `the rule ${rule.text} in ${rule.file} asks first.`
      : request.askBecause && `a hook asks: ${request.askBecause}`;
    if (asker) return this.ask(request, { ...assessment, scopes: undefined }, signal, asker);
    const granted = this.grants.cover(access.kind, assessment.scopes);
    if (!granted && !runsUnasked(level, this.mode)) return this.ask(request, assessment, signal);
    if (!this.sandbox) return this.permit();

    if (access.kind === "fetch" && !granted && !isAllowed(this.allowList, new URL(access.url))) {
      return this.ask(
        request,
        assessment,
        signal,
        `${notAllowed(new URL(access.url).host)}. The user can add it there.`,
      );
    }
    if (access.kind !== "command") return this.permit();
    const problem = await this.sandbox.problem();
    if (!problem) return this.permit(this.sandbox, level !== "READ");
    if (level === "READ") return this.permit();
    if (!this.warned) this.options.warn(problem);
    this.warned = true;
    return this.ask(request, { ...assessment, scopes: undefined }, signal, problem);
  }

  async close(): Promise<void> {
    await this.sandbox?.close();
  }

  /** `obstacle` is what stops a call that the mode would have let through. */
  private async ask(
    request: PermissionRequest,
    assessment: Assessment,
    signal: AbortSignal,
    obstacle?: string,
  ): Promise<PermissionDecision> {
    const { ask } = this.options;
    if (!ask) return { allowed: false, reason: nobodyToAsk(assessment, obstacle) };
    const { callId, tool, access } = request;
    const { level, scopes = [] } = assessment;
    const always = scopes.join(", ") || undefined;
    const savable = (always !== undefined && this.grants.canSave) || undefined;
    const answer = await this.inTurn(async () => {
      signal.throwIfAborted();
      const diff = await request.preview?.().catch(() => undefined);
      return ask(
        {
          callId,
          tool,
          level,
          subject: subjectOf(access),
          reason: obstacle ?? assessment.reason,
          diff,
          always,
          savable,
        },
        signal,
      );
    }).catch(() => {
      signal.throwIfAborted();
      return undefined;
    });
    if (!answer) return { allowed: false, reason: nobodyToAsk(assessment, obstacle) };
    if (answer.kind === "deny") return { allowed: false, reason: declined(answer.reason) };
    if (answer.kind === "always") this.grants.add(access.kind, scopes, answer.save ?? false);
    return this.permit();
  }

  private permit(sandbox?: Sandbox, writes = false): PermissionDecision {
    return {
      allowed: true,
      confined: sandbox !== undefined,
      tempDir: sandbox && (() => sandbox.tempDir()),
      hides: this.rules.hides,
      startShell: async (command, options) =>
        sandbox ? sandbox.start(bashArguments(command, options.env), writes, options) : startBash(command, options),
    };
  }
}

/** Starts a command outside the sandbox. */
export function startBash(command: string, options: ProcessOptions): Child {
  const [program, ...args] = bashArguments(command, options.env);
  return startProcess(program, args, options);
}

/** Commands are judged as bash reads them. It would run ~/.bashrc, since Node's pipes are sockets. */
function bashArguments(command: string, env: Env): [string, ...string[]] {
  const bash = which("/bin/bash", env) ?? which("bash", env);
  const script = withLibraryPaths(command, env);
  return bash ? [bash, "--norc", "-c", script] : ["/bin/sh", "-c", script];
}

function inPlanMode({ reason }: Assessment): string {
  return `Permission denied: plan mode allows only reading, and ${reason}. Say what you would do instead.`;
}

function deniedBy({ text, file, tool }: Rule): string {
  const search =
    tool === "Read" ? " To search a folder that holds such a file, use the tool grep, which leaves it out." : "";
  return `Permission denied by the rule ${text} in ${file}. Do not try the same thing another way.${search}`;
}

function declined(reason: string | undefined): string {
  return `Permission denied by the user${reason ? `: ${reason}` : ". Do not try the same thing another way."}`;
}

function nobodyToAsk({ level, reason }: Assessment, obstacle: string | undefined): string {
  if (obstacle) return `Permission denied, with nobody to ask: ${obstacle}`;
  const cure =
    level === "DANGEROUS"
      ? "No mode allows it unasked. Keep to the workspace (a command may also use $TMPDIR), do without it, or leave it to the user."
      : `The user can allow it with --permission-mode ${level === "WRITE" ? "accept-edits" : "auto-accept"}.`;
  return `Permission denied: this call is ${level} (${reason}), and there is nobody to ask for approval. ${cure}`;
}
