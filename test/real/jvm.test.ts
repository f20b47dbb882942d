// Maven and Gradle run offline, on the libraries and plugins that Debian ships.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { environmentIn } from "../../src/checkouts/environment.ts";
import { CommandRunner } from "../../src/checkouts/executor.ts";
import { runTests } from "../../src/gates/tests/run-tests.ts";
import { takeProfile } from "../../src/measure/profile/profile.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { detectProject } from "../../src/toolchains/detect.ts";
import { project } from "../support/fixtures.ts";

const SOURCES = {
  "src/main/java/a/Sums.java": `package a;
public class Sums {
  public static long upTo(long n) {
    long sum = 0;
    for (long i = 1; i <= n; i++) sum += i % 1000003;
    return sum;
  }
}`,
  "src/test/java/a/SumsTest.java": `package a;
public class SumsTest {
  @org.junit.Test public void adds() { org.junit.Assert.assertEquals(6, Sums.upTo(3)); }
  @org.junit.Test public void fails() { org.junit.Assert.fail("as planned"); }
  @org.junit.Test @org.junit.Ignore public void waits() {}
}`,
  "src/test/java/a/SumsBench.java": `package a;
public class SumsBench {
  public static void main(String[] args) { for (int i = 0; i < 3000; i++) if (Sums.upTo(100000 + i) == 0) return; }
}`,
};

const RESULTS = { "a.SumsTest > adds": "passed", "a.SumsTest > fails": "failed", "a.SumsTest > waits": "skipped" };
const options = { timeoutMs: 120_000, signal: new AbortController().signal };

async function open(files) {
  const repo = project({ ...SOURCES, ...files });
  repo.allow("java", "jfr", "mvn", "gradle", "which", "expr");
  Object.assign(repo.env, { GRADLE_USER_HOME: join(repo.home, ".gradle"), MAVEN_OPTS: `-Duser.home=${repo.home}` });
  const found = await detectProject(await requireRepository(repo.dir, repo.env), repo.dir);
  const checkout = new CommandRunner(repo.dir, environmentIn(repo.dir, repo.env, repo.dir, []));
  const results = async () => {
    const { tests, finished } = await runTests(checkout, found.tests[0], options);
    expect(Object.fromEntries([...tests].map(([name, { status }]) => [name, status])), finished.output).toEqual(
      RESULTS,
    );
  };
  return { repo, found, checkout, results };
}

test("a Maven project is built, tested one by one and profiled", async () => {
  const repository = "/usr/share/maven-repo";
  const plugins = ["compiler", "resources", "surefire"].map((name) => {
    const versions = readdirSync(`${repository}/org/apache/maven/plugins/maven-${name}-plugin`);
    const version = versions.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true })).at(-1);
    return `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
  });
  const { repo, found, checkout, results } = await open({
    ".mvn/maven.config": `--offline -Dmaven.repo.local=${repository}`,
    "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
      <properties><maven.compiler.release>11</maven.compiler.release></properties>
      <build><plugins>${plugins.join("")}</plugins></build>
      <dependencies><dependency>
        <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
      </dependency></dependencies></project>`,
  });
  expect(await checkout.run(found.build, options)).toMatchObject({ code: 0 });
  repo.write({ "target/surefire-reports/TEST-a.GoneTest.xml": '<testsuite><testcase name="old"/></testsuite>' });
  await results();

  const settings = { command: found.benchmarks[0], auto: true, timeoutMs: options.timeoutMs };
  const prepared = Object.assign(checkout, { prepare: async () => undefined });
  const { text } = await takeProfile(settings, prepared, "HEAD", options.signal);
  expect(text).toMatch(/^.*% +Sums\.upTo +src\/main\/java\/a\/Sums\.java:3/);
  expect(text).toMatch(/Hottest lines:\n.*Sums\.java:5 +for \(long/);
}, 240_000);

test("a Gradle project's tests are read one by one, and no daemon starts though the project asks for one", async () => {
  const { repo, found, checkout, results } = await open({
    "gradle.properties": "org.gradle.daemon=true\n",
    "build.gradle": `apply plugin: "java"
      dependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }`,
  });
  await results();
  expect(await checkout.run(found.benchmarks[0], options)).toMatchObject({ code: 0 });
  const logs = readdirSync(repo.env.GRADLE_USER_HOME, { recursive: true }).filter((name) => name.endsWith(".out.log"));
  // Gradle may fork a process for one build, which it calls a daemon too.
  for (const log of logs)
    expect(readFileSync(join(repo.env.GRADLE_USER_HOME, log), "utf8")).toContain("stopped at the end of the build");
}, 240_000);
