import { cpSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import type { Agent } from "../agents/agent.ts";
import { createAgent } from "../agents/registry.ts";
import { messageOf } from "../core/errors.ts";
import { shellQuote } from "../core/text.ts";
import { loadExperiment } from "../jobs/experiment/doc.ts";
import { experimentJob } from "../jobs/experiment/job.ts";
import { gitAt } from "../platform/git.ts";
import { packageFile } from "../platform/paths.ts";
import { requireRepository, startRepository } from "../platform/repository.ts";
import { readText } from "../platform/text-file.ts";
import { workspaceOf } from "../platform/workspace.ts";
import { renderReport } from "../report/render.ts";
import { executeRun } from "./execute-run.ts";
import { note, warn } from "./print.ts";
import { chooseRun } from "./workspace-runs.ts";

interface Flags {
  agent?: string;
  tui?: boolean;
  json?: boolean;
}

const DOC = "speed.md";
const REPLAY =
  "The agent here replays prepared edits, and calls no model. Git, the measuring and the verdicts are real.";

export function define(command: Command): void {
  command
    .option("--agent <name>", "a real agent, such as claude-code, in place of the replay")
    .option("--tui", "show the live dashboard")
    .option("--json", "print a summary object at the end")
    .action(demo);
}

async function demo({ agent: name, tui = false, json }: Flags): Promise<void> {
  const agent = name === undefined ? replayAgent(packageFile("demo", "edits")) : createAgent(name);
  const base = realpathSync(mkdtempSync(join(tmpdir(), "pawl-demo-")));
  const env = { ...process.env, PAWL_HOME: join(base, "home") };
  const dir = join(base, "keywords");
  cpSync(packageFile("demo", "keywords"), dir, { recursive: true });
  await startRepository(dir, env, "Find a text's keywords");
  const repository = await requireRepository(dir, env);
  note(`Pawl will try to speed up a small program that finds keywords, in ${repository.root}`);
  note(name === undefined ? `${REPLAY}\n` : "");

  const workspace = workspaceOf(repository, env);
  const { experiment } = loadExperiment(join(repository.root, DOC), workspace);
  const job = experimentJob(experiment, repository);
  // The replayed edits are Pawl's own, so the demo needs no sandbox.
  const isReal = name !== undefined;
  await executeRun({
    job,
    repository,
    workspace,
    flags: { json, learn: isReal, sandbox: isReal },
    agents: [agent],
    tui,
  });
  const report = join(base, "report.html");
  writeFileSync(report, (await renderReport(workspace, (store) => chooseRun(store, job.name), "html", warn)).text);
  note(`
Look around:  cd ${shellQuote(repository.root)} && git log -p pawl/speed
Its journal:  PAWL_HOME=${shellQuote(env.PAWL_HOME)} pawl experiment journal ${DOC}
Try your own: pawl experiment init, in your repository
Its report:   ${report}`);
}

/** Applies a folder's patches in the order of their names, one each attempt, and mends nothing. A patch's first line is its summary. */
function replayAgent(folder: string): Agent {
  const patches = readdirSync(folder).sort();
  return {
    name: "replay",
    check: async () => ({
      ready: true,
      billing: { kind: "per-token", description: "free, as it replays prepared edits and calls no model" },
    }),
    async *run({ cwd, env }) {
      const name = env.PAWL_ROLE === "attempt" && patches.shift();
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
