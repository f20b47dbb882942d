// Prints how many cases passed, or exits with 1 at the first that fails.
import { keywords } from "./keywords.mjs";

const cases = [
  ["counts repeated words", ["gear gear tooth"], "gear 2, tooth 1"],
  ["ignores letter case", ["Gear gear GEAR"], "gear 3"],
  ["ignores punctuation", ["gear, gear; (gear)!"], "gear 3"],
  ["leaves out stop words", ["the tooth of a gear and the gear"], "gear 2, tooth 1"],
  ["keeps words that only start like a stop word", ["theory android"], "android 1, theory 1"],
  ["counts words that objects have as properties", ["constructor constructor"], "constructor 2"],
  ["stops at the limit", ["wheel gear wheel tooth", 2], "wheel 2, gear 1"],
  ["finds nothing in an empty text", [""], ""],
];

for (const [name, args, expected] of cases) {
  const actual = keywords(...args)
    .map((entry) => entry.join(" "))
    .join(", ");
  if (actual !== expected) {
    console.error(`FAIL ${name}: expected "${expected}", got "${actual}"`);
    process.exit(1);
  }
}
console.log(cases.length);
