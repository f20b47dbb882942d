import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { PawlError } from "../../core/errors.ts";
import { type Ending, isTraceEvent, type LiveEvent } from "../../core/trace.ts";
import { selectModel } from "../../models/select.ts";
import { type Env, privateDir, removeTree } from "../../platform/paths.ts";
import { findWorkspace, type Workspace } from "../../platform/workspace.ts";
import { sandboxProblem } from "../../sandbox/sandbox.ts";
import type { Agent, Turn } from "../agent.ts";
import { Conversations } from "../conversations.ts";
import { traceOf } from "../trace-of.ts";
import { Conversation } from "./conversation.ts";
import { LessonsOnDemand } from "./lessons-on-demand.ts";
import { Session } from "./session.ts";

const conversations = new Conversations<Conversation>();

/** The built-in agent behind the `Agent` port: a fresh conversation for each turn but a follow-up. */
export function builtinAgent(spec: string | undefined): Omit<Agent, "name"> {
  const modelIn = (workspace: Workspace) => selectModel(workspace, { model: spec });

  async function work(turn: Turn, emit: (event: LiveEvent) => void): Promise<Ending> {
    const { cwd, env, sandbox, mode = "auto-accept" } = turn;
    const problem = sandbox ? await sandboxProblem(env) : undefined;
    if (problem) return { reason: "unavailable", message: problem };
    const workspace = await withEnv(turn.workspace, cwd, env);
    const scratchDir = mkdtempSync(join(privateDir(workspace.storeDir, "scratch"), "turn-"));
    const lessons = new LessonsOnDemand(workspace, (text) => emit({ type: "notice", text, warning: true }));
    const { prompt, earlier: conversation = new Conversation() } = conversations.open(turn);
    conversations.remember(turn, conversation);
    let session: Session | undefined;
    try {
      session = await Session.open({
        ...turn,
        workspace,
        root: cwd,
        model: modelIn(workspace),
        conversation,
        scratchDir,
        lessons,
        mode,
        emit,
      });
      const { ending } = await session.prompt(prompt, turn.signal, [], turn.goal);
      const { denied } = session.agent.toolbox;
      return ending.reason === "completed" && denied.length > 0 ? { reason: "denied", calls: denied } : ending;
    } finally {
      await session?.close();
      await lessons.close();
      removeTree(scratchDir);
    }
  }

  return {
    async check(env, workspace) {
      try {
        const model = modelIn(await withEnv(workspace, process.cwd(), env));
        const description = `per token, for ${model.id} at ${model.provider}`;
        return { ready: true, billing: { kind: "per-token", description, warning: await model.missingPrice?.() } };
      } catch (error) {
        if (error instanceof PawlError) return { ready: false, problem: error.message };
        throw error;
      }
    },
    run: (turn) =>
      traceOf(turn.signal, (emit, signal) =>
        work({ ...turn, signal }, (event) => {
          if (isTraceEvent(event) && event.type !== "end") emit(event);
        }),
      ),
  };
}

/** The agent's environment, not the workspace's, which may hold keys that are for learning only. */
async function withEnv(workspace: Workspace | undefined, cwd: string, env: Env): Promise<Workspace> {
  return workspace ? { ...workspace, env } : findWorkspace(cwd, env);
}
