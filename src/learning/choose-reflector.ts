import { agentReflector } from "./reflection/agent-reflector.ts";
import type { LearnerOptions } from "./run-learner.ts";

export async function chooseReflector(options: LearnerOptions) {
  return agentReflector(options.agents, options.agentEnv);
}
