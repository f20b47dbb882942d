import type { Level } from "../../../core/permission.ts";
import type { Child, ProcessOptions } from "../../../platform/process.ts";

/** What a tool call would do. Paths are as the model gave them: relative to the working directory, or absolute. */
export type Access =
  /** A `shallow` read opens nothing below the path. */
  | { kind: "read"; path: string; shallow?: boolean }
  | { kind: "write"; path: string }
  | { kind: "command"; command: string }
  | { kind: "fetch"; url: string }
  /**
   * For a tool that knows its own level. `subject` names the action, and is what "always allow" would cover.
   * An `exclusive` call does not run beside others, whatever its level.
   */
  | { kind: "other"; level: Level; subject: string; exclusive?: boolean };

/** The command, path, address or action, for people. */
export function subjectOf(access: Access): string {
  if ("path" in access) return access.path;
  if (access.kind === "command") return access.command;
  return access.kind === "fetch" ? access.url : access.subject;
}

/** How risky an access is. */
export interface Assessment {
  level: Level;
  reason: string;
  /** What must all be granted for the call to pass unasked: prefixes, a folder or a host. Absent if nothing can. */
  scopes?: string[];
}

export interface PermissionRequest {
  callId: string;
  tool: string;
  access: Access;
  /** The change as a unified diff. Called only if someone is asked. */
  preview?(): Promise<string | undefined>;
  /** A hook's reason for asking the user, whatever the mode and the grants. */
  askBecause?: string;
}

export type PermissionDecision = ({ allowed: true } & Permit) | { allowed: false; reason: string };

export interface Permit {
  /** Starts the allowed command: inside the sandbox, unless a person approved this very call. */
  startShell(command: string, options: ProcessOptions): Promise<Child>;
  /** Whether that is inside the sandbox. */
  confined?: boolean;
  /** A folder in which a confined command may write. */
  tempDir?(): Promise<string>;
  /** Whether a rule keeps the file at this real path from the model. */
  hides?(path: string): boolean;
}
