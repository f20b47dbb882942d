import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { Command } from "commander";
import { createAgent, SUBSCRIPTION_PROVIDERS } from "../../agents/registry.ts";
import { messageOf, PawlError } from "../../core/errors.ts";
import { chosenFrom } from "../../core/suggest.ts";
import { isSubscription, PROVIDER_NAMES, PROVIDERS, SUBSCRIPTIONS, type Subscription } from "../../models/providers.ts";
import type { ProviderName } from "../../platform/config.ts";
import { pawlHome, which } from "../../platform/paths.ts";
import { print } from "../print.ts";

export function define(command: Command): void {
  const names = [...SUBSCRIPTION_PROVIDERS, ...PROVIDER_NAMES];
  command.requiredOption("-p, --provider <name>", names.join(", ")).action((flags: { provider: string }) => {
    const name = chosenFrom(names, flags.provider, "--provider");
    return isSubscription(name) ? handOver(name) : print(howToSetKey(name));
  });
}

async function handOver(provider: Subscription): Promise<void> {
  const { agent, login } = SUBSCRIPTIONS[provider];
  const [program, ...args] = login;
  const path = which(program, process.env);
  if (!path) {
    const readiness = await createAgent(agent).check(process.env);
    throw new PawlError(readiness.ready ? `${program} is not on PATH.` : readiness.problem);
  }
  // Unlike Pawl's other children, it shares the terminal and the process group, and a browser that it opens lives on.
  const { status, error } = spawnSync(path, args, { stdio: "inherit" });
  if (status !== 0) throw new PawlError(`\`${login.join(" ")}\` failed${error ? `: ${messageOf(error)}` : "."}`);
  print(`${program} keeps this login, and Pawl never reads it. Use it with: pawl ask --provider ${provider}`);
}

function howToSetKey(provider: ProviderName): string {
  const { keyVariable, selfHosted, login } = PROVIDERS[provider];
  const cure = `${keyVariable}, or providers.${provider}.apiKey in ${join(pawlHome(process.env), "config.json")}.`;
  if (selfHosted) return `${provider} has no login. If your server wants a key, set ${cure}`;
  if (login) return `${provider} uses its cloud's own login. ${login.cure}\nFor an API key, set ${cure}`;
  const subscription = Object.entries(SUBSCRIPTIONS).find(([, { vendor }]) => vendor === provider)?.[0];
  const other = subscription ? `\nFor a subscription: pawl models auth login --provider ${subscription}` : "";
  return `${provider} takes an API key, not a login. Set ${cure}${other}`;
}
