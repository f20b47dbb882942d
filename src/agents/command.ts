import { PassThrough } from "node:stream";
import { oneLine } from "../core/text.ts";
import type { Ending, TraceEvent } from "../core/trace.ts";
import { lines } from "../platform/output.ts";
import { describeExit, type Exit, startShell } from "../platform/process.ts";
import type { Agent, Turn } from "./agent.ts";

/** Any shell command in an agent's place: the prompt on stdin, its output as the trace. */
export function commandAgent(command: string): Agent {
  return {
    name: "command",
    check: async () => ({
      ready: true,
      billing: { kind: "unknown", description: "cost unknown, since a command reports none" },
    }),
    run: (turn) => run(command, turn),
  };
}

async function* run(command: string, { cwd, env, prompt, signal, launcher }: Turn): AsyncGenerator<TraceEvent> {
  // One pipe for both streams keeps their lines in order.
  const child = startShell(`exec 2>&1; ${command}`, { cwd, env, input: prompt, signal, launcher });
  let last = "";
  try {
    for (const stream of [child.stdout, child.stderr].map((pipe) => pipe.pipe(new PassThrough()))) {
      for await (const text of lines(stream)) {
        if (!text.trim()) continue;
        last = text;
        yield { type: "text", text };
      }
    }
    const exit = await child.exited;
    yield { type: "end", ending: signal.aborted ? { reason: "interrupted" } : ending(exit, oneLine(last)) };
  } finally {
    child.stop();
    await child.exited;
  }
}

function ending(exit: Exit, lastLine: string): Ending {
  if (exit.code === 0) return { reason: "completed" };
  const cannotStart =
    (exit.code === 127 && /not found|no such file/i.test(lastLine)) ||
    (exit.code === 126 && /permission denied|cannot execute|not found|is a directory/i.test(lastLine));
  if (cannotStart) {
    const cure = "The command runs in a checkout of the last commit: name a program on PATH, or give a full path.";
    return { reason: "unavailable", message: `${lastLine}. ${cure}` };
  }
  return { reason: "failed", message: lastLine ? `${describeExit(exit)}: ${lastLine}` : describeExit(exit) };
}
