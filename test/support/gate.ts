import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { SessionGate } from "../../src/agents/builtin/permissions/session-gate.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";

/** A gate on a `Project`, closed when the test ends. `run` gives a command's output and code, or the denial. */
export async function gateOn(place, options = {}) {
  const { dir, env } = place;
  const root = options.root ?? dir;
  const defaults = { root, cwd: root, env, mode: "auto-accept", sandbox: true, readable: [], warn() {} };
  const gate = new SessionGate({ workspace: workspaceOf(dir, env), ...defaults, ...options });
  onTestFinished(() => gate.close());
  const decide = (access, signal = new AbortController().signal) =>
    gate.authorize({ callId: "1", tool: "tool", access }, signal);

  async function run(command) {
    const decision = await decide({ kind: "command", command });
    if (!decision.allowed) return { denied: decision.reason };
    const child = await decision.startShell(command, { cwd: root, env });
    const [stdout, stderr, { code }] = await Promise.all([text(child.stdout), text(child.stderr), child.exited]);
    return { code, output: stdout + stderr };
  }
  return { gate, decide, run };
}
