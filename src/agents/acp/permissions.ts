import { type Places, placesOf } from "../../sandbox/places.ts";
import type { Turn } from "../agent.ts";
import { assess, runsUnasked } from "../builtin/permissions/assess.ts";
import type { Assessment } from "../builtin/permissions/gate.ts";
import { PermissionRules } from "../builtin/permissions/rules.ts";
import type { AcpToolCall } from "./updates.ts";

/** Why the call may not run, if neither the mode nor the user allows it. */
export async function refusal(call: AcpToolCall, turn: Turn): Promise<string | undefined> {
  const { mode = "auto-accept", ask, signal, cwd, env, readable } = turn;
  const places = placesOf(cwd, cwd, env, readable);
  const rule = turn.workspace && ruleFor(call, new PermissionRules(turn.workspace, places));
  if (rule?.effect === "deny") return `Denied by the rule ${rule.text} in ${rule.file}.`;
  const { level, reason } = assessCall(call, places);
  if (!rule && runsUnasked(level, mode)) return undefined;
  if (mode === "plan") return `Denied: ${reason}, and plan mode only reads.`;
  if (!ask) return `Denied: ${reason}, and there is nobody to ask.`;
  const subject = call.command ?? (call.paths.join(", ") || call.title);
  const answer = await ask({ callId: call.id, tool: call.kind, level, subject, reason, diff: call.diff }, signal);
  return answer.kind === "deny" ? `Denied by the user${answer.reason ? `: ${answer.reason}` : "."}` : undefined;
}

function ruleFor({ kind, paths, command, title }: AcpToolCall, rules: PermissionRules) {
  if (kind === "execute") return rules.find("bash", { kind: "command", command: command ?? title });
  const access = /^(edit|delete|move)$/.test(kind) ? "write" : "read";
  return paths.map((path) => rules.find(`${access}_file`, { kind: access, path })).find(Boolean);
}

function assessCall({ kind, paths, command, title }: AcpToolCall, places: Places): Assessment {
  const worstOf = (access: "read" | "write"): Assessment => {
    const all = paths.map((path) => assess({ kind: access, path }, places));
    return all.find(({ level }) => level === "DANGEROUS") ?? all[0] ?? { level: "EXECUTE", reason: "it names no file" };
  };
  switch (kind) {
    case "think":
      return { level: "READ", reason: "it only thinks" };
    case "read":
    case "search":
      return worstOf("read");
    case "edit":
    case "delete":
    case "move":
      return worstOf("write");
    case "execute": {
      // The program's shell may be in any folder, so no command provably only reads.
      const assessment = assess({ kind: "command", command: command ?? title }, places);
      return assessment.level === "DANGEROUS" ? assessment : { level: "EXECUTE", reason: "it runs a command" };
    }
    case "switch_mode":
      return { level: "DANGEROUS", reason: "it changes what the agent may do unasked" };
    default:
      return { level: "EXECUTE", reason: "Pawl cannot tell what it does" };
  }
}
