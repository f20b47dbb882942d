import type { ProviderName } from "../platform/config.ts";

/** Providers that Pawl never calls itself: each is served by its owner's program, which keeps the login. */
export const SUBSCRIPTIONS = {
  copilot: { agent: "copilot", vendor: "github", login: ["copilot", "login"] },
  "openai-codex": { agent: "codex", vendor: "openai", login: ["codex", "login"] },
  "claude-code": { agent: "claude-code", vendor: "anthropic", login: ["claude", "auth", "login"] },
} as const;

export type Subscription = keyof typeof SUBSCRIPTIONS;

export function isSubscription(name: string): name is Subscription {
  return Object.hasOwn(SUBSCRIPTIONS, name);
}

/** What to say of a key that is really the token of a login. */
export function explainToken(key: string, provider: ProviderName, ownServer: boolean): string | undefined {
  const explain = (owner: string, subscription: Subscription) =>
    `holds a ${owner} token. Pawl neither reads nor sends the tokens of a login. Use an API key, or remove it and ` +
    `run: pawl models auth login --provider ${subscription}`;
  // A server that the user named may well take a personal access token or a JWT as its key.
  if (/^gh[ou]_/.test(key) || (!ownServer && /^(ghp|github_pat)_/.test(key))) return explain("GitHub", "copilot");
  if (provider === "openai" && !ownServer && /^eyJ.*\..*\./.test(key)) return explain("ChatGPT", "openai-codex");
  return undefined;
}
