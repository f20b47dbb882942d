// A benchmark is started by `java` itself, on what the build has made, so that no build tool is part of a time.
import { statSync } from "node:fs";
import { join, posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { isBenchmarkScript, looksLikeTest, type ProjectFolder } from "../folder.ts";
import type { ProjectKind } from "../toolchain.ts";

export const BENCHMARK_FILES = /(^|\/)src\/jmh\/|Bench(marks?)?\.(java|kt|scala)$/;

export const EXTENSIONS = ["java", "kt", "scala", "groovy"];
const SOURCES = new RegExp(`\\.(${EXTENSIONS.join("|")})$`);
const JMH_BENCHMARK = /^\s*@(org\.openjdk\.jmh\.annotations\.)?Benchmark\b/m;
/** JMH's defaults take over eight minutes for each benchmark. The warm-up lets the JIT finish before it counts. */
const JMH_OPTIONS = "-f 1 -wi 4 -w 500ms -i 3 -r 300ms -foe true";
/** Where Maven is asked to list a module's dependencies. */
const CLASSPATH = "target/classpath.txt";

export const maven: ProjectKind = {
  manifests: ["pom.xml"],
  programs: /^(mvnw?|java)$/,
  exampleBenchmark: "java -cp target/classes bench/Bench.java",
  read(folder) {
    // A module is built and tested from the top, since by itself it would take its siblings from a repository.
    const owner = folder.top.read("pom.xml").includes("<modules>") ? folder.top : folder;
    const mvn = (goal: string) => folder.runIn(owner, `${launcher(owner, "mvnw", "mvn")} -B ${goal}`);
    const { command } = folder;
    const goals = [
      /\btarget\/\S*\.jar\b/.test(command) ? "package -DskipTests" : "test-compile",
      command.includes(CLASSPATH) ? `dependency:build-classpath -Dmdep.outputFile=${CLASSPATH}` : [],
    ];
    const classpath = (file: string, needsLibraries: boolean) => {
      const inModule = (path: string) => shellQuote(posix.join(moduleOf(file), path));
      const own = ["target/test-classes", "target/classes"].map(inModule);
      return [...own, ...(needsLibraries ? [`"$(cat ${inModule(CLASSPATH)})"`] : [])].join(":");
    };
    const hasLibraries = (file: string) => {
      const declared = folder.read(posix.join(moduleOf(file), "pom.xml")).match(/<dependency>[\s\S]*?<\/dependency>/g);
      return declared?.some((dependency) => looksLikeTest(file) || !dependency.includes("<scope>test<")) ?? false;
    };
    return {
      kind: "Java with Maven",
      build: mvn(`-q ${goals.flat().join(" ")}`),
      tests: hasTests(folder) ? [mvn("test --fail-at-end")] : [],
      checks: ["spotless", "checkstyle"]
        .filter((tool) =>
          declares(owner, /(^|\/)pom\.xml$/, new RegExp(`<artifactId>(maven-${tool}|${tool}-maven)-plugin<`)),
        )
        .map((tool) => mvn(`-q ${tool}:check`)),
      benchmarks: [
        ...jmhBenchmarks(folder, (file) => `java -cp ${classpath(file, true)} org.openjdk.jmh.Main`),
        ...mainBenchmarks(folder, (file) => classpath(file, hasLibraries(file))),
      ],
    };
  },
};

const GRADLE_SETTINGS = ["settings.gradle", "settings.gradle.kts"];
const GRADLE_CHECKS: [plugin: RegExp, task: string][] = [
  [/\bcom\.diffplug\.(gradle\.)?spotless\b/, "spotlessCheck"],
  [/(\bid|\bplugin\s*[:=])[\s(]*["']checkstyle["']|^\s*`?checkstyle`?\s*(\{|$)/m, "checkstyleMain"],
];

export const gradle: ProjectKind = {
  manifests: ["build.gradle", "build.gradle.kts", ...GRADLE_SETTINGS],
  programs: /^(gradlew?|java)$/,
  exampleBenchmark: "java -cp build/classes/java/main bench/Bench.java",
  read(folder) {
    const owner = folder.top.has(...GRADLE_SETTINGS) && !folder.has(...GRADLE_SETTINGS) ? folder.top : folder;
    const run = (task: string) => folder.runIn(owner, `${launcher(owner, "gradlew", "gradle")} ${task}`);
    const needs: [RegExp, string][] = [
      [/-jmh\.jar\b/, "jmhJar"],
      [/\bbuild\/install\//, "installDist"],
      [/\bbuild\/libs\//, "assemble"],
    ];
    const task = needs.find(([path]) => path.test(folder.command))?.[1] ?? "testClasses";
    const inModule = (file: string, path: string) => shellQuote(posix.join(moduleOf(file), "build", path));
    const applies = (plugin: RegExp) => declares(owner, /\.gradle(\.kts)?$|\.versions\.toml$/, plugin);
    const hasJmhPlugin = applies(/\bme\.champeau\.(gradle\.)?jmh\b/);
    return {
      kind: "Java with Gradle",
      build: run(`-q ${task}`),
      tests: hasTests(folder) ? [run("test --continue")] : [],
      checks: GRADLE_CHECKS.filter(([plugin]) => applies(plugin)).map(([, check]) => run(`-q ${check}`)),
      benchmarks: [
        ...(hasJmhPlugin ? jmhBenchmarks(folder, (file) => `java -jar ${inModule(file, "libs/")}*-jmh.jar`) : []),
        ...mainBenchmarks(folder, (file) =>
          gradleOutputs(folder, moduleOf(file))
            .map((output) => inModule(file, output))
            .join(":"),
        ),
      ],
    };
  },
};

/** Unlike Maven, Gradle keeps each language's classes, and the resources, in folders of their own. */
function gradleOutputs({ files }: ProjectFolder, module: string): string[] {
  return ["test", "main"].flatMap((set) => {
    const own = files.filter((file) => file.startsWith(posix.join(module, "src", set, "/")));
    const has = (kind: string) => own.some((file) => file.includes(`src/${set}/${kind}/`));
    const languages = ["java", ...["kotlin", "groovy", "scala"].filter(has)];
    return [...languages.map((name) => `classes/${name}/${set}`), ...(has("resources") ? [`resources/${set}`] : [])];
  });
}

/** A wrapper that was committed on Windows cannot be started by its name. */
function launcher(folder: ProjectFolder, wrapper: string, program: string): string {
  if (!folder.has(wrapper) || !folder.exists(wrapper)) return program;
  return statSync(join(folder.root, folder.path, wrapper)).mode & 0o100 ? `./${wrapper}` : `bash ${wrapper}`;
}

/** What is commented out does not count. */
function declares(folder: ProjectFolder, buildFiles: RegExp, plugin: RegExp): boolean {
  const withoutComments = (file: string) => folder.read(file).replace(/<!--[\s\S]*?-->|^\s*(\/\/|#).*/gm, "");
  return folder.matching(buildFiles).some((file) => plugin.test(withoutComments(file)));
}

function hasTests(folder: ProjectFolder): boolean {
  return folder.matching(SOURCES).some(looksLikeTest);
}

function moduleOf(file: string): string {
  return /^(?:(.*?)\/)??src\//.exec(file)?.[1] ?? ".";
}

function classOf(folder: ProjectFolder, file: string): string {
  const inPackage = /^\s*package\s+([\w.]+)/m.exec(folder.read(file))?.[1];
  return [inPackage ?? [], posix.parse(file).name].flat().join(".");
}

function jmhBenchmarks(folder: ProjectFolder, runner: (file: string) => string): string[] {
  const files = folder.matching(SOURCES, JMH_BENCHMARK);
  return files.map((file) => `${runner(file)} ${shellQuote(`^${classOf(folder, file)}[.]`)} ${JMH_OPTIONS}`);
}

/** A file that no build compiles is run as source. */
function mainBenchmarks(folder: ProjectFolder, classpath: (file: string) => string): string[] {
  return folder
    .matching(/\.java$/)
    .filter((file) => BENCHMARK_FILES.test(file) || isBenchmarkScript(file))
    .filter((file) => /\bvoid\s+main\s*\(/.test(folder.read(file)) && !folder.read(file).includes("org.openjdk.jmh"))
    .map(
      (file) => `java -cp ${classpath(file)} ${shellQuote(/(^|\/)src\//.test(file) ? classOf(folder, file) : file)}`,
    );
}
