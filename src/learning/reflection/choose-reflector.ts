import { messageOf, PawlError, UsageError } from "../../core/errors.ts";
import { hasModel, selectModel } from "../../models/select.ts";
import type { Env } from "../../platform/paths.ts";
import type { Backend, LearnerOptions } from "../learner.ts";
import { agentReflector } from "./agent-reflector.ts";
import { modelReflector } from "./model-reflector.ts";
import type { Reflector } from "./reflector.ts";

/** The first of: `--learn-model`, `ACE_MODEL`, the selected model, an agent's own program. */
export function chooseReflector(options: LearnerOptions): Reflector | undefined {
  const { workspace, model, report } = options;
  if (model !== undefined) {
    try {
      return modelReflector(selectModel(workspace, { model }));
    } catch (error) {
      throw error instanceof PawlError ? new UsageError(`--learn-model ${model}: ${error.message}`) : error;
    }
  }
  const ace = workspace.env.ACE_MODEL?.trim();
  if (ace) {
    try {
      const spec = /^claude-/i.test(ace) ? `anthropic/${ace}` : ace;
      return modelReflector(selectModel(workspace, { model: spec }));
    } catch (error) {
      if (!(error instanceof PawlError)) throw error;
      report.warn(`ACE_MODEL is passed over: ${messageOf(error)}`);
    }
  }
  if (hasModel(workspace)) return modelReflector(selectModel(workspace, {}));
  return agentReflector(options.agents, options.agentEnv);
}

export function reflectorForChat(backend: Backend, env: Env): Reflector | undefined {
  if ("builtIn" in backend) return modelReflector(backend.builtIn);
  const billing = { kind: "subscription", description: "subscription" } as const;
  return agentReflector([{ agent: backend.agent, billing }], env);
}
