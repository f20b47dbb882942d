import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import type { Protection, Toolchain } from "../toolchain.ts";

const packages = z.record(z.string(), z.unknown()).optional();
const npmManifest = z.object({
  dependencies: packages,
  devDependencies: packages,
  optionalDependencies: packages,
  peerDependencies: packages,
});

export const dependencies: Toolchain["dependencies"] = [
  [
    /(^|\/)package\.json$/,
    (text) => Object.values(parseJson(npmManifest, text.trim()) ?? {}).flatMap((names) => Object.keys(names ?? {})),
  ],
];

const runnerKeys = z.object({ jest: z.unknown(), mocha: z.unknown(), ava: z.unknown(), tap: z.unknown() }).partial();

/** Source code that has the framework in hand can disarm every assertion. */
const TEST_FRAMEWORK =
  /\b(require\(|import\(?|from) *["'](tape?|chai|expect|ava|mocha|vitest|node:test|@jest\/globals)["']/;

export const protection: Protection = {
  runnerFiles: [
    /(^|\/)(jest\.(config|setup)|vitest\.(config|workspace|projects|setup)|ava\.config|node\.config)\.[\w.]+$/,
    /(^|\/)(\.mocharc\.\w+|\.taprc)$|(^|\/)__mocks__\//,
  ],
  runnerSettings: [
    [/(^|\/)package\.json$/, (text) => JSON.stringify(parseJson(runnerKeys, text.trim()) ?? {}).replace(/^\{\}$/, "")],
    [/(^|\/)vite\.config\.\w+$/, (text) => (/\btest\s*:/.test(text) ? text : "")],
  ],
  async inlineTestChange({ before, after }) {
    if (TEST_FRAMEWORK.test(after) && !TEST_FRAMEWORK.test(before))
      return "loads a test framework into code that is no test";
    const lines = (text: string) => /^if \(import\.meta\.vitest\) \{$[\s\S]*?^\}/m.exec(text)?.[0].split("\n") ?? [];
    const left = lines(after).values();
    const lost = lines(before).find((line) => line.trim() && !skipTo(left, line));
    return lost && `alters the in-source test at "${lost.trim()}"`;
  },
  testsShareProcess: true,
  detectsRunner: [
    /\b(require\.cache|JEST_WORKER_ID|NODE_TEST_CONTEXT|env\.VITEST)\b/,
    /\bNODE_ENV *[!=]==? *["']test["']|\bargv\[[01]\]\.(endsWith|includes)\b/,
  ],
  replacesClock: /\b(Date\.now|performance\.now|process\.hrtime(\.bigint)?)\s*=[^=]/,
};

function skipTo(lines: Iterator<string>, wanted: string): boolean {
  for (let next = lines.next(); !next.done; next = lines.next()) if (next.value.trim() === wanted.trim()) return true;
  return false;
}
