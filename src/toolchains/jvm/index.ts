import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { captures } from "../../core/text.ts";
import { readReport } from "../formats/test-reports.ts";
import type { Protection, TestRunner, Toolchain } from "../toolchain.ts";
import { flightRecorder } from "./profiler.ts";
import { BENCHMARK_FILES, EXTENSIONS, gradle, maven } from "./project.ts";

// Maven and Gradle write JUnit XML into each module's build folder, and neither can be told another place from outside.

const BUILD_FILE = /^(pom\.xml|(build|settings)\.gradle(\.kts)?)$/;
const REPORT_FOLDER = /\/(target\/(surefire|failsafe)-reports|build\/test-results\/[^/]+)$/;
/** Of a project in the repository, and of a module in the project. */
const DEEPEST_PROJECT = 3;
const DEEPEST_MODULE = 7;

const testRunner: TestRunner = {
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

/** The plugins that run tests, and the properties that steer them. */
const IN_POM =
  /<plugin>(?:(?!<\/plugin>)[\s\S])*?(surefire|failsafe)[\s\S]*?<\/plugin>|<(skip\w*|argLine|test(Source)?Directory|test|(excludedG|g)roups|(maven\.test|surefire|jmh)\.[\w.]+)>[^<]*/g;

/** A block that configures tests or JMH, to the brace at its own indent, or a line that sets one of their properties. */
const IN_GRADLE =
  /^([ \t]*)(test(ing)?|jmh|tasks?\b.*[tT]est.*?)\s*\{(.*\}[ \t]*$|[\s\S]*?^\1\})|^[ \t]*(tasks\.)?(test|jmh)\..*/gm;

const partsOf = (pattern: RegExp) => (text: string) => (text.match(pattern) ?? []).join().replace(/\s+/g, " ");

const protection: Protection = {
  runnerFiles: [
    /(^|\/)(mvnw|gradlew)$|(^|\/)(\.mvn|gradle\/wrapper)\//,
    /(^|\/)(junit-platform\.properties|testng\.xml|META-INF\/services\/org\.(junit|testng)\.[\w.]+)$/,
    // A class of the project's own would take the place of the framework's.
    /(^|\/)src\/\w+\/\w+\/(junit|org\/(junit|opentest4j|hamcrest|assertj|testng|openjdk\/jmh))\//,
  ],
  runnerSettings: [
    [/(^|\/)pom\.xml$/, partsOf(IN_POM)],
    [/\.gradle(\.kts)?$/, partsOf(IN_GRADLE)],
  ],
  testsShareProcess: true,
  detectsRunner: [
    /\b(getStackTrace|StackWalker|sun\.java\.command|desiredAssertionStatus)\b|"(org\.junit|org\.gradle\.test|surefire|org\.openjdk\.jmh)\b/,
  ],
};

/**
 * A daemon would outlive the run, compile and collect while others are timed, and serve one checkout's build from
 * another's sandbox. These win over the project's gradle.properties.
 */
const NO_DAEMONS = "-Dorg.gradle.daemon=false -Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process";

export const jvm: Toolchain = {
  extensions: EXTENSIONS,
  comment: "//",
  projects: [maven, gradle],
  testFiles: /(Tests?|[a-z]IT)\.(java|kt)$|(^|\/)src\/([a-z]\w*Test|testFixtures|it)\//,
  benchmarkFiles: BENCHMARK_FILES,
  dependencies: [
    [/(^|\/)pom\.xml$/, (text) => captures(text, /<artifactId>([^<]+)/g)],
    [
      /\.gradle(\.kts)?$|\.versions\.toml$/,
      (text) => captures(text, /(?:["'][\w-]+(?:\.[\w-]+)*:|\bname\s*[:=]\s*["'])([a-z][\w.-]*)/gi),
    ],
  ],
  checkSettings: /(^|\/)(pom\.xml|[^/]*\.gradle(\.kts)?|checkstyle\/[^/]+|[^/]*(checkstyle|suppressions)[^/]*\.xml)$/,
  artifacts: {
    setupInputs: ["*pom.xml", "*.gradle", "*.gradle.kts", "*.lockfile"],
    buildFiles: [...maven.manifests, ...gradle.manifests],
    caches: [".gradle", ".kotlin"],
    cacheMarkers: ["maven-status", "tmp/compileJava"],
    litter: /\.(class|jfr)$|(^|\/)dependency-reduced-pom\.xml$/,
  },
  environment: {
    codePaths: ["CLASSPATH"],
    inCheckout: (_checkout, _root, env) => ({ GRADLE_OPTS: `${env.GRADLE_OPTS ?? ""} ${NO_DAEMONS}`.trim() }),
  },
  protection,
  testRunner,
  benchmarkTools: [
    {
      format: "jmh",
      command: /\borg\.openjdk\.jmh\.Main\b|\b(benchmarks|jmh)\.jar\b/,
      output: /^# JMH version/m,
      flags: '-rf json -rff "$PAWL_REPORT"',
    },
  ],
  profilers: [flightRecorder],
};
