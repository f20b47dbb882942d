/** Providers that Pawl never calls itself: each is served by its owner's program, which keeps the login. */
export const SUBSCRIPTIONS = {
  copilot: { agent: "copilot", login: ["copilot", "login"] },
  "openai-codex": { agent: "codex", login: ["codex", "login"] },
  "claude-code": { agent: "claude-code", login: ["claude", "auth", "login"] },
} as const;

export type Subscription = keyof typeof SUBSCRIPTIONS;

export function isSubscription(name: string): name is Subscription {
  return Object.hasOwn(SUBSCRIPTIONS, name);
}
