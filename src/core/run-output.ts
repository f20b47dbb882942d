// A run of an expensive metric, in words for an agent.
import { formatScore } from "./text.ts";
import type { Curve, RunOutput } from "./verdict.ts";

/** A whole number inside a sentence, as in "split into 900 and 100 examples", has no name. */
const NAMED_NUMBER =
  /(?<![\w./-])([A-Za-z][\w./-]{0,40})["']?(?: *[:=] *| (?=[+-]?\d+[.e][\d+-]|\S+$|\d+(?: \||, )))([+-]?\d+(?:\.\d+)?(?:e[+-]?\d+)?)(?![\w:/]|\.\d)/gim;
const MOST_NUMBERS = 20;

/** A line for its curve, thinned to so many `points`, and one for the last value of every other number in its log. */
export function describeOutput({ metric, curve, log = "" }: RunOutput, points: number): string[] {
  const numbers = new Map([...log.matchAll(NAMED_NUMBER)].map(([, name = "", value]) => [name, value]));
  const others = [...numbers].filter(([name]) => name !== metric).slice(-MOST_NUMBERS);
  const shown = thinned(curve, points).map(([step, value]) => `${step}: ${formatScore(value)}`);
  return [
    ...(curve.length > 1 ? [`Curve of ${metric}: ${shown.join(", ")}`] : []),
    ...(others.length > 0 ? [`Other numbers: ${others.map(([name, value]) => `${name} ${value}`).join(", ")}`] : []),
  ];
}

function thinned(curve: Curve, points: number): Curve {
  const stride = Math.ceil(curve.length / points);
  return curve.filter((_, index) => (curve.length - 1 - index) % stride === 0);
}
