import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import { type TestResult, testName, UnreadableResults } from "./results.ts";

const jestReport = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      message: z.string().optional(),
      assertionResults: z.array(
        z.object({
          ancestorTitles: z.array(z.string()),
          title: z.string(),
          status: z.string(),
          failureMessages: z.array(z.string()).nullish(),
        }),
      ),
    }),
  ),
});

/** The JSON report of jest, which vitest writes too. */
export function readJest(json: string): TestResult[] {
  const report = parseJson(jestReport, json);
  if (!report) throw new UnreadableResults("wrote a JSON report that is cut short, or is not that of jest or vitest");
  return report.testResults.flatMap(({ name: file, status, message, assertionResults }): TestResult[] => {
    const unloadable = status === "failed" && assertionResults.length === 0;
    if (unloadable) return [{ name: file, status: "failed", failure: message }];
    return assertionResults.map(({ ancestorTitles, title, status, failureMessages }) => ({
      name: testName(file, ...ancestorTitles, title),
      status: status === "passed" || status === "failed" ? status : "skipped",
      failure: failureMessages?.join("\n") || undefined,
    }));
  });
}
