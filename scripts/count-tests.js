// The closing line of .ci/run. Arguments: the number of steps that failed, then Vitest's JSON reports.
import { existsSync, readFileSync } from "node:fs";

const [brokenSteps, ...files] = process.argv.slice(2);
const reports = files.filter((file) => existsSync(file)).map((file) => JSON.parse(readFileSync(file, "utf8")));
const sum = (key) => reports.reduce((total, report) => total + report[key], 0);
const passed = sum("numPassedTests");
// A skipped test counts as failed, and so does a step that broke without any test failing, such as lint.
const failed = Math.max(sum("numTotalTests") - passed, Number(brokenSteps), files.length - reports.length);
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
