import { rejectedBy } from "../../core/verdict.ts";
import type { CreateGate } from "../gate.ts";
import { protectionOf } from "./protection.ts";

/** Rejects a candidate that changes what it is judged by, and flags a keep that may have. */
export const protectionGate: CreateGate = (criteria, { repository, task }) => {
  const protectionAt = protectionOf(criteria, repository, task);
  return {
    async check(candidate) {
      const protection = await protectionAt(candidate.base);
      const violation = await protection.violation(candidate);
      if (violation) return { stop: rejectedBy("protection", violation) };
      return { passed: protection.summary.length > 0 ? "protection" : undefined };
    },

    confirm: async (candidate) => ({ flags: await (await protectionAt(candidate.base)).flags?.(candidate) }),
  };
};
