import { isSubscription, SUBSCRIPTIONS } from "../models/subscriptions.ts";
import type { Agent } from "./agent.ts";
import { createAgent } from "./registry.ts";

export const SUBSCRIPTION_PROVIDERS = Object.keys(SUBSCRIPTIONS).filter(isSubscription);

/** The owner's program that serves a subscription provider. Undefined for a provider that Pawl calls itself. */
export function subscriptionAgent(provider: string | undefined, model: string | undefined): Agent | undefined {
  const name = provider?.trim().toLowerCase() ?? "";
  if (!isSubscription(name)) return undefined;
  const { agent } = SUBSCRIPTIONS[name];
  return createAgent(model ? `${agent}:${model}` : agent);
}
