import { setImmediate as nextTurn } from "node:timers/promises";

/** What a first request would otherwise load on its way. The price list is needed only after it. */
const MODULES = [
  () => import("node:http"),
  () => import("node:https"),
  () => import("@ai-sdk/anthropic"),
  () => import("@ai-sdk/openai-compatible"),
  () => import("@ai-sdk/openai"),
  // Node loads these on first use.
  async () => new Response("", { headers: new Headers() }).text(),
];

/** One step at a time, so that a client who is already waiting is served in between. */
export async function warmUp(): Promise<void> {
  for (const load of MODULES) {
    await nextTurn();
    await load();
  }
}
