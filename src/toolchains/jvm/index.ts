import { captures } from "../../core/text.ts";
import type { Toolchain } from "../toolchain.ts";
import { flightRecorder } from "./profiler.ts";
import { BENCHMARK_FILES, EXTENSIONS, gradle, maven } from "./project.ts";
import { protection } from "./protection.ts";
import { testRunner } from "./tests.ts";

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
