import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import { configuredPrices, howToSetPrice } from "../../models/prices.ts";
import type { Prices } from "../../platform/config-schema.ts";
import type { Env } from "../../platform/paths.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { probe } from "../cli-agent.ts";

const Listed = z.object({ cost: z.object({ input: z.number(), output: z.number() }) });
const FREE: Prices = { input: 0, output: 0 };

/**
 * The prices of a `provider/model` that OpenCode says costs nothing. It says so of free models, of subscriptions and of
 * models that it has no price for alike, so that is believed only of its own service.
 */
export function fallbackPrices(spec: string, workspace: Workspace | undefined): Prices | undefined {
  const model = spec.slice(spec.indexOf("/") + 1);
  const configured = workspace && (configuredPrices(workspace, spec) ?? configuredPrices(workspace, model));
  return configured ?? (spec.startsWith("opencode/") ? FREE : undefined);
}

export function noPriceWarning(spec: string): string {
  const cure = howToSetPrice(spec);
  return `opencode gives ${spec} a price of 0, so --max-cost cannot hold if you pay for it by the token. ${cure}`;
}

/** The warning for a model that OpenCode lists without a price. */
export async function checkPrice(
  path: string,
  spec: string,
  env: Env,
  workspace: Workspace | undefined,
): Promise<string | undefined> {
  if (fallbackPrices(spec, workspace)) return undefined;
  // It prints each model's name on a line, and then its details as indented JSON.
  const printed: string[] = [];
  await probe(path, ["models", spec.replace(/\/.*/, ""), "--verbose"], env, (line) => printed.push(line));
  const start = printed.indexOf(spec) + 1;
  const details = printed.slice(start, printed.indexOf("}", start) + 1).join("\n");
  const cost = start > 0 ? parseJson(Listed, details)?.cost : undefined;
  return cost?.input === 0 && cost.output === 0 ? noPriceWarning(spec) : undefined;
}
