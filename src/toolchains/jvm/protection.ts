import type { Protection } from "../toolchain.ts";

/** The plugins that run tests, and the properties that steer them. */
const IN_POM =
  /<plugin>(?:(?!<\/plugin>)[\s\S])*?(surefire|failsafe)[\s\S]*?<\/plugin>|<(skip\w*|argLine|test(Source)?Directory|test|(excludedG|g)roups|(maven\.test|surefire|jmh)\.[\w.]+)>[^<]*/g;

/** A block that configures tests or JMH, to the brace at its own indent, or a line that sets one of their properties. */
const IN_GRADLE =
  /^([ \t]*)(test(ing)?|jmh|tasks?\b.*[tT]est.*?)\s*\{(.*\}[ \t]*$|[\s\S]*?^\1\})|^[ \t]*(tasks\.)?(test|jmh)\..*/gm;

const partsOf = (pattern: RegExp) => (text: string) => (text.match(pattern) ?? []).join().replace(/\s+/g, " ");

export const protection: Protection = {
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
