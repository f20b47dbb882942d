import { type Review, unmeasured } from "../../core/verdict.ts";
import type { CreateGate } from "../gate.ts";
import { probeGuard, tryProbe } from "./probes.ts";
import { stoppedByProbe } from "./probes-gate.ts";
import { Reviewers } from "./reviewers.ts";

/** Has a fresh agent look at each would-be keep. It can veto, and never promote. */
export const reviewGate: CreateGate = (criteria, context) => {
  if (!criteria.review) return undefined;
  const reviewers = new Reviewers(criteria.review, context);
  const guard = probeGuard(criteria, context);
  return {
    async baseline() {
      await reviewers.check();
      return [];
    },

    async confirm(candidate, verdict) {
      const visible = criteria.metrics.filter(({ holdout }) => !holdout);
      const scoring = visible.map(({ name, command }) => `${name} is scored by: ${command}`);
      const measurement = criteria.metrics.length === 0 ? [] : [...scoring, verdict.feedback.reason];
      const { answer, problem, ...who } = await reviewers.ask(candidate, { measurement, passed: verdict.passed ?? [] });
      if (!answer) return { flags: [`It was not reviewed: ${problem}.`], review: { ...who, words: "" } };

      const reason = answer.reason ?? "no reason given";
      const review: Review = { ...who, words: answer.reason ?? "" };
      const accepted = { review, passed: `review by ${who.reviewer}` };
      if (!answer.probe) {
        if (answer.verdict === "accept") return accepted;
        return { review, stop: { ...unmeasured("rejected", `the reviewer vetoed it: ${reason}`), gate: "review" } };
      }
      const result = await tryProbe(answer.probe, candidate, guard, context.repository);
      if ("difference" in result) {
        const probe = { command: answer.probe, reason, origin: candidate.commit };
        return { review, stop: stoppedByProbe(probe, result.difference, "the reviewer proved a change of behaviour") };
      }
      if (answer.verdict === "accept") return accepted;
      return { review, flags: [`The reviewer's objection was dropped, since its probe ${result.fault}: ${reason}`] };
    },
  };
};
