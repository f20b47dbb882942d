import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import type { Level, Mode } from "../../core/permission.ts";
import type { Turn } from "../agent.ts";
import type { Call } from "./updates.ts";

const GRANTED: Record<Mode, Level[]> = {
  plan: ["READ"],
  normal: ["READ"],
  "accept-edits": ["READ", "WRITE"],
  "auto-accept": ["READ", "WRITE", "EXECUTE"],
};

/** Why the call may not run, if neither the mode nor the user allows it. */
export async function refusal(call: Call, turn: Turn): Promise<string | undefined> {
  const { mode = "auto-accept", ask, signal } = turn;
  const { level, reason } = await assess(call, turn);
  if (GRANTED[mode].includes(level)) return undefined;
  if (mode === "plan") return `Denied: ${reason}, and plan mode only reads.`;
  if (!ask) return `Denied: ${reason}, and there is nobody to ask.`;
  const subject = call.command ?? (call.paths.join(", ") || call.title);
  const answer = await ask({ callId: call.id, tool: call.kind, level, subject, reason, diff: call.diff }, signal);
  return answer.kind === "deny" ? `Denied by the user${answer.reason ? `: ${answer.reason}` : "."}` : undefined;
}

async function assess({ kind, paths }: Call, { cwd, readable }: Turn): Promise<{ level: Level; reason: string }> {
  const places = paths.map((path) => resolved(isAbsolute(path) ? path : `${cwd}${sep}${path}`));
  switch (kind) {
    case "think":
      return { level: "READ", reason: "it only thinks" };
    case "read":
    case "search":
      return places.length > 0 && places.every((place) => [cwd, ...readable].some((root) => stepsFrom(root, place)))
        ? { level: "READ", reason: "it only reads" }
        : { level: "EXECUTE", reason: "it reads outside the workspace" };
    case "edit":
    case "delete":
    case "move":
      if (places.length === 0) return { level: "EXECUTE", reason: "it changes files that it does not name" };
      return places.every((place) => stepsFrom(cwd, place)?.every((step) => !/^\.(git|pawl)$/i.test(step)))
        ? { level: "WRITE", reason: "it changes a file" }
        : { level: "DANGEROUS", reason: "it writes outside the workspace, or into .git or .pawl" };
    case "execute":
      return { level: "EXECUTE", reason: "it runs a command" };
    case "switch_mode":
      return { level: "DANGEROUS", reason: "it changes what the agent may do unasked" };
    default:
      return { level: "EXECUTE", reason: "Pawl cannot tell what it does" };
  }
}

/** Undefined for a place outside `root`. */
function stepsFrom(root: string, place: string): string[] | undefined {
  const steps = relative(resolved(root), place).split(sep);
  return steps[0] === ".." ? undefined : steps;
}

/** Through links, for a file that need not exist yet. A dangling link throws, which is a denial. */
function resolved(path: string): string {
  if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync.native(path);
  return join(resolved(dirname(path)), basename(path));
}
