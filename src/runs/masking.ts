// Gates and instruments compare what programs print, so they read it as it is. What they quote of it is masked here,
// where it enters the run's record and log.
import { PawlError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Secrets } from "../platform/secrets.ts";
import type { Evaluator } from "./evaluator.ts";

export function maskingReporter(report: Reporter, { mask }: Secrets): Reporter {
  return {
    say: (text) => report.say(mask(text)),
    warn: (text) => report.warn(mask(text)),
    activity: (text) => report.activity(mask(text)),
  };
}

export function maskingEvaluator(evaluator: Evaluator, secrets: Secrets): Evaluator {
  async function masked<T>(result: Promise<T>): Promise<T> {
    try {
      return secrets.maskFields(await result, "reason");
    } catch (error) {
      if (error instanceof PawlError) error.message = secrets.mask(error.message);
      throw error;
    }
  }
  const { audit } = evaluator;
  return {
    ...evaluator,
    audit: audit && (async (request) => (await masked(audit(request))).map(secrets.mask)),
    get unaffected() {
      return evaluator.unaffected;
    },
    baseline: (...args) => masked(evaluator.baseline(...args)),
    evaluate: (...args) => masked(evaluator.evaluate(...args)),
  };
}
