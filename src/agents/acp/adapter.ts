import { configuredPrices, missingPrice } from "../../models/prices.ts";
import { which } from "../../platform/paths.ts";
import type { Agent } from "../agent.ts";
import { ACP_PROGRAMS } from "./programs.ts";

/** Any program that speaks the Agent Client Protocol on its stdin and stdout. */
export function acpAgent(name: keyof typeof ACP_PROGRAMS, spec: string | undefined): Omit<Agent, "name"> {
  const acp = ACP_PROGRAMS[name];
  const missing = `${acp.program} is not on PATH. Install it with: ${acp.install}`;
  return {
    async check(env, workspace) {
      const path = which(acp.program, env);
      if (!path) return { ready: false, problem: missing };
      const billing = acp.billing(env);
      const model = billing.kind === "subscription" ? undefined : spec && acp.modelId(spec);
      if (!model) return { ready: true, billing };
      const warning = await (acp.checkPrice
        ? acp.checkPrice(path, model, { ...env, ...acp.env?.({}) }, workspace)
        : missingPrice(model, { prices: workspace && configuredPrices(workspace, model) }));
      return { ready: true, billing: { ...billing, warning } };
    },
    async *run(turn) {
      const path = which(acp.program, turn.env);
      if (!path) return yield { type: "end", ending: { reason: "unavailable", message: missing } };
      if (turn.sandbox && (turn.mode ?? "auto-accept") === "auto-accept") {
        const text = `${acp.program} runs without a sandbox: its commands can reach your home and the network.`;
        yield { type: "notice", text, warning: true };
      }
      const { runSession } = await import("./session.ts");
      yield* runSession(path, acp, spec && acp.modelId(spec), turn);
    },
  };
}
