import { MINUTE } from "../../core/duration.ts";
import { complete, type Message, type Model, ModelError } from "../../models/model.ts";
import type { Reflector } from "./reflector.ts";

/** A reply takes a few hundred tokens. The rest is for a model that reasons first. */
const MAX_OUTPUT_TOKENS = 4000;

export function modelReflector(model: Model): Reflector {
  return {
    description: `reflects with ${model.provider}/${model.id}, per token`,
    // On a processor, a model may take minutes just to read the request.
    timeoutMs: (model.selfHosted ? 20 : 3) * MINUTE,
    missingPrice: () => model.missingPrice?.(),
    async ask({ system, prompt, isGarbled, schema }, _episode, signal, spend) {
      const messages: Message[] = [{ role: "user", content: [{ type: "text", text: prompt }] }];
      const request = { system, messages, maxOutputTokens: MAX_OUTPUT_TOKENS };
      const ask = (replySchema?: object) =>
        complete(model, { ...request, replySchema }, signal, ({ costUsd }) => spend({ costUsd, billed: true }));
      try {
        let reply = await ask();
        // Not at the first try, since some servers take no schema.
        if (model.selfHosted && isGarbled(reply.text)) reply = await ask(schema());
        // The operations before the cut are whole, and can still be used.
        if (!reply.truncated || !isGarbled(reply.text)) return { kind: "reply", text: reply.text };
        const problem = "the reply was cut short at its output limit. A lower `reasoning` leaves more room";
        return { kind: "failed", problem };
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        const kind = error.fault === "refused" ? "unavailable" : "failed";
        return { kind, problem: error.message };
      }
    },
  };
}
