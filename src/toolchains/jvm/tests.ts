// Maven and Gradle write JUnit XML into each module's build folder, and neither can be told another place from outside.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readReport } from "../formats/report.ts";
import type { TestRunner } from "../toolchain.ts";

const BUILD_FILE = /^(pom\.xml|(build|settings)\.gradle(\.kts)?)$/;
const REPORT_FOLDER = /\/(target\/(surefire|failsafe)-reports|build\/test-results\/[^/]+)$/;
/** Of a project in the repository, and of a module in the project. */
const DEEPEST_PROJECT = 3;
const DEEPEST_MODULE = 7;

export const testRunner: TestRunner = {
  names: ["Maven", "Gradle"],
  command: /\b(mvnw?|gradlew?)\b.*\b(test|verify|check)\b/,
  install(_hooks, _results, env, checkout) {
    // An old report must not speak for a test that no longer runs. Without them, Gradle also runs its tests again.
    for (const report of reportsIn(checkout)) rmSync(report);
    return { GRADLE_OPTS: `${env.GRADLE_OPTS ?? ""} -Dorg.gradle.caching=false`.trim() };
  },
  read: (_stdout, _reports, checkout) => reportsIn(checkout).sort().flatMap(readReport),
};

/** It follows no link, so it never leaves the checkout. */
function reportsIn(dir: string, depth = DEEPEST_PROJECT): string[] {
  const entries = readdirSync(dir, { withFileTypes: true });
  if (REPORT_FOLDER.test(dir))
    return entries
      .filter((entry) => entry.isFile() && /^TEST-.*\.xml$/.test(entry.name))
      .map(({ name }) => join(dir, name));
  const left = entries.some(({ name }) => BUILD_FILE.test(name)) ? DEEPEST_MODULE : depth;
  return entries
    .filter(
      (entry) => left > 0 && entry.isDirectory() && !/^(\..*|node_modules|(test-)?classes|resources)$/.test(entry.name),
    )
    .flatMap(({ name }) => reportsIn(join(dir, name), left - 1));
}
