import { complete } from "../../models/complete.ts";
import { type Message, type Model, ModelError } from "../../models/model.ts";
import type { Reflector } from "./reflector.ts";

/** A reply takes a few hundred tokens. The rest is for a model that reasons first. */
const MAX_OUTPUT_TOKENS = 4000;

export function modelReflector(model: Model): Reflector {
  return {
    description: `reflects with ${model.provider}/${model.id}, per token`,
    async ask({ system, prompt }, _episode, signal) {
      const messages: Message[] = [{ role: "user", content: [{ type: "text", text: prompt }] }];
      try {
        const { text, usage } = await complete(model, { system, messages, maxOutputTokens: MAX_OUTPUT_TOKENS }, signal);
        return { kind: "reply", text, costUsd: usage.costUsd, billed: true };
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        const kind = error.fault === "refused" ? "unavailable" : "failed";
        return { kind, problem: error.message, costUsd: null, billed: true };
      }
    },
  };
}
