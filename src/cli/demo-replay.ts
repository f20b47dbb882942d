import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Agent } from "../agents/agent.ts";
import { messageOf } from "../core/errors.ts";
import { gitAt } from "../platform/git.ts";
import { readText } from "../platform/text-file.ts";

/** Applies a folder's patches in the order of their names, one each turn. A patch's first line is its summary. */
export function replayAgent(folder: string): Agent {
  const patches = readdirSync(folder).sort();
  return {
    name: "replay",
    check: async () => ({
      ready: true,
      billing: { kind: "per-token", description: "free, as it replays prepared edits and calls no model" },
    }),
    async *run({ cwd, env }) {
      const name = patches.shift();
      if (name) {
        const patch = readText(join(folder, name));
        try {
          await gitAt(cwd, env).run(["apply"], patch);
        } catch (error) {
          yield { type: "end", ending: { reason: "failed", message: messageOf(error) } };
          return;
        }
        yield { type: "text", text: patch.slice(0, patch.indexOf("\n")) };
      }
      yield { type: "usage", inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0 };
      yield { type: "end", ending: { reason: "completed" } };
    },
  };
}
