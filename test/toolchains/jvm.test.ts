import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { requireRepository } from "../../src/platform/repository.ts";
import { scoringOf } from "../../src/toolchains/benchmark-tools.ts";
import { detectProject } from "../../src/toolchains/detect.ts";
import { changesRunner, declaredDependencies, isBenchmarkFile } from "../../src/toolchains/file-kinds.ts";
import { project } from "../support/fixtures.ts";

const detect = async (repo, command, cwd = ".") =>
  detectProject(await requireRepository(repo.dir, repo.env), join(repo.dir, cwd), command);

const JMH = "package a.b;\nclass Parse {\n  @Benchmark public void run() {}\n}";

test("a Maven module is built from the top by the wrapper, and JMH is started without Maven", async () => {
  const repo = project({
    mvnw: "",
    "pom.xml": "<modules><module>speed</module></modules>",
    "speed/pom.xml": "",
    "speed/src/test/java/a/b/Parse.java": JMH,
  });
  chmodSync(join(repo.dir, "mvnw"), 0o755);
  const [benchmark] = (await detect(repo)).benchmarks;
  expect(benchmark).toMatch(
    /^java -cp speed\/target\/test-classes:.* org\.openjdk\.jmh\.Main '\^a\.b\.Parse\[\.]' .*-wi 4/,
  );
  expect(scoringOf(benchmark).format).toBe("jmh");
  expect(await detect(repo, benchmark, "speed")).toMatchObject({
    build:
      "cd speed && cd .. && ./mvnw -B -q test-compile dependency:build-classpath -Dmdep.outputFile=target/classpath.txt",
    tests: ["cd speed && cd .. && ./mvnw -B test --fail-at-end"],
  });
});

test("Gradle builds what the command runs", async () => {
  const files = {
    gradlew: "",
    "build.gradle.kts": 'plugins { id("me.champeau.jmh") }',
    "src/jmh/java/a/b/Parse.java": JMH,
  };
  const repo = project(files);
  const [benchmark] = (await detect(repo)).benchmarks;
  expect((await detect(repo, benchmark)).build).toBe("bash gradlew -q jmhJar");
  expect((await detect(repo, "build/install/a/bin/a")).build).toBe("bash gradlew -q installDist");
  expect(isBenchmarkFile("src/jmh/java/a/b/Parse.java")).toBe(true);
});

test("a Gradle benchmark finds the project's resources and its Kotlin classes", async () => {
  const repo = project({
    "build.gradle": "",
    "src/main/kotlin/A.kt": "",
    "src/main/resources/words.txt": "",
    "src/test/java/ABench.java": "class ABench { public static void main(String[] args) {} }",
  });
  expect((await detect(repo)).benchmarks).toEqual([
    "java -cp build/classes/java/test:build/classes/java/main:build/classes/kotlin/main:build/resources/main ABench",
  ]);
});

test.each([
  ["pom.xml", "<plugin><artifactId>spotless-maven-plugin</artifactId></plugin>", ["mvn -B -q spotless:check"]],
  ["pom.xml", "<plugin><artifactId>maven-checkstyle-plugin</artifactId></plugin>", ["mvn -B -q checkstyle:check"]],
  ["pom.xml", "<!--\n<plugin><artifactId>maven-checkstyle-plugin</artifactId></plugin>\n-->", []],
  ["build.gradle", "apply plugin: 'checkstyle'\n// id 'com.diffplug.spotless'", ["gradle -q checkstyleMain"]],
  [
    "build.gradle.kts",
    'plugins {\r\n  checkstyle\r\n  id("com.diffplug.spotless")\r\n}',
    ["gradle -q spotlessCheck", "gradle -q checkstyleMain"],
  ],
])("the checks of a %s with %j", async (path, text, checks) => {
  expect((await detect(project({ [path]: text }))).checks).toEqual(checks);
});

test.each([
  ["pom.xml", "<plugin><artifactId>maven-surefire-plugin</artifactId><excludes/></plugin>", true],
  ["pom.xml", "<properties><skipTests>true</skipTests></properties>", true],
  ["pom.xml", "<plugin><artifactId>maven-jar-plugin</artifactId></plugin>", false],
  ["build.gradle", "test {\n  jvmArgs '-da'\n}", true],
  ["build.gradle.kts", "tasks.withType<Test> { enableAssertions = false }", true],
  ["build.gradle", "dependencies {\n  testImplementation 'a:b:1'\n}", false],
  [".mvn/jvm.config", "", true],
  ["src/test/java/org/junit/Assert.java", "", true],
])("whether adding to %s decides how tests run: %j", (path, text, changes) => {
  expect(changesRunner(path, "", text)).toBe(changes);
});

test("Gradle's dependencies are read without their versions", () => {
  const text = `url 'https://example.com'\nimplementation("org.x:a:1.0")\napi group: 'org.y', name: 'b', version: '2'`;
  expect(declaredDependencies("build.gradle", text)).toEqual(["a", "b"]);
});
