import { SUBSCRIPTION_PROVIDERS } from "../agents/registry.ts";
import { chosenFrom } from "../core/suggest.ts";
import { PROVIDER_NAMES } from "../models/providers.ts";

export const CHAT_PROVIDERS: string[] = [...PROVIDER_NAMES, ...SUBSCRIPTION_PROVIDERS];

export function providerName(typed: string): string {
  return chosenFrom(CHAT_PROVIDERS, typed, "The provider");
}
