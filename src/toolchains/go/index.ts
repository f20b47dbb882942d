import { join, posix } from "node:path";
import { captures, shellQuote } from "../../core/text.ts";
import { Chores, committedFiles } from "../chores.ts";
import type { ProjectFolder } from "../folder.ts";
import { readGo } from "../formats/go.ts";
import { perf } from "../perf.ts";
import type { Frame, Profiler, ProfilerContext, Sample } from "../profiler.ts";
import type { FileChange, ProjectKind, TestRunner, Toolchain } from "../toolchain.ts";

const project: ProjectKind = {
  manifests: ["go.mod"],
  programs: /^go$/,
  runsLooseFiles: true,
  read(folder) {
    // The go command passes over these folders.
    const packagesOf = (files: string[]) =>
      [...new Set(files.filter((file) => !/(^|\/)([_.]|(testdata|vendor)\/)/.test(file)).map(posix.dirname))].map(
        (dir) => (dir === "." ? dir : `./${dir}`),
      );
    const [program] = folder.builtPrograms;
    const mains = program ? packagesOf(folder.matching(/(?<!_test)\.go$/, /^package main\b/m)) : [];
    const main = mains.find((dir) => posix.basename(dir) === posix.basename(program ?? "")) ?? mains[0];
    return {
      kind: "Go",
      build: program && main && `go build -o ${shellQuote(program)} ${shellQuote(main)}`,
      tests: testCommands(folder),
      checks: checkCommands(folder),
      benchmarks: packagesOf(folder.matching(/_test\.go$/, /^func Benchmark/m)).map(
        (dir) => `go test -run '^$' -bench . -benchtime 200ms ${shellQuote(dir)}`,
      ),
      needs: ["vendor", "go.work"],
    };
  },
};

/** Every Go project is held to gofmt and vet. gofmt exits 0 whatever it finds. */
function checkCommands(folder: ProjectFolder): string[] {
  const chores = new Chores(folder);
  const usesGolangci = folder.matching(/^\.golangci\.\w+$/).length > 0 || chores.mention("golangci-lint");
  return [
    `files=$(${committedFiles("*.go", ":!*testdata/*", ":!vendor/*")} gofmt -l) && echo "$files" && test -z "$files"`,
    "go vet ./...",
    ...(usesGolangci ? ["golangci-lint run"] : []),
    ...(chores.mention("staticcheck") ? ["staticcheck ./..."] : []),
  ];
}

function testCommands(folder: ProjectFolder): string[] {
  return folder.matching(/_test\.go$/).length > 0 ? [`go test -count=1 ${folder.has("go.mod") ? "./..." : "."}`] : [];
}

/** `-C dir` must be the first flag, before `test` or after it. */
const GO_WRAPPER = `
case "$1 $2 $3" in
  "test -C "* | "test --C "*) dir=$3; shift 3 ;;
  "test -C="* | "test --C="*) dir=\${2#*=}; shift 2 ;;
  "-C "*" test") dir=$2; shift 3 ;;
  "-C="*" test "*) dir=\${1#*=}; shift 2 ;;
  "test "*) dir=; shift ;;
  *) exec "$real" "$@" ;;
esac
set -- test \${dir:+-C "$dir"} -v "$@"`;

const testRunner: TestRunner = {
  names: ["go test"],
  command: /\bgo test\b/,
  wrappers: { go: GO_WRAPPER },
  read: readGo,
};

const GO_TEST = /\bgo test\b/;
const MEMORY = /^runtime\.(mallocgc|gcBgMarkWorker|bgsweep|bgscavenge)/;

const pprof: Profiler = {
  name: "pprof",
  command: GO_TEST,
  async sample(command, { scratch, run }) {
    const [cpu, memory, program] = ["cpu.prof", "memory.prof", "program"].map((name) =>
      shellQuote(join(scratch, name)),
    );
    // At a hundred samples a second, less than the default of a second for each benchmark shows little.
    const longer = command.replace(/ -benchtime[= ]\d+ms\b/, "");
    await run(longer.replace(GO_TEST, () => `go test -cpuprofile ${cpu} -memprofile ${memory} -o ${program}`));
    return samplesOf(join(scratch, "cpu.prof"), run);
  },
  allocations: (_command, { scratch, run }) => samplesOf(join(scratch, "memory.prof"), run),
};

/** `go run` strips its program of symbols, and deletes it before perf can read it. */
const perfOfGo: Profiler = {
  name: perf.name,
  sample: (command, context) =>
    perf.sample(command.replaceAll(/\bgo run\b/g, "go run -work -ldflags='-s=false -w=false'"), {
      ...context,
      run: (line, env, onLine) => context.run(line, { ...env, GOTMPDIR: context.scratch }, onLine),
    }),
};

async function samplesOf(profile: string, run: ProfilerContext["run"]): Promise<Sample[]> {
  const lines: string[] = [];
  await run(`go tool pprof -raw ${shellQuote(profile)}`, {}, (line) => lines.push(line));
  return readPprof(lines);
}

/** The output of `pprof -raw`: samples as lists of locations, and then each location with the calls inlined in it. */
export function readPprof(lines: string[]): Sample[] {
  const locations = new Map<string, Frame[]>();
  let frames: Frame[] = [];
  const starts = new Map<string, number>();
  for (const line of lines) {
    const [, id, name, file, at, start] =
      /^\s*(?:(\d+): 0x\w+ (?:M=\d+ )?|\s{8})(\S+) (.+?):(\d+)(?::\d+)? s=(\d+)/.exec(line) ?? [];
    if (!name) continue;
    if (id) {
      frames = [];
      locations.set(id, frames);
    }
    // Before Go 1.20, a profile does not say where a function starts.
    if (!starts.has(name)) starts.set(name, Number(start) || Number(at));
    frames.push({ name: name.replace(/^[^[(]*\//, ""), file, line: starts.get(name), at: Number(at) });
  }
  return lines.flatMap((line): Sample[] => {
    // The second figure is nanoseconds or, in a profile of memory, the bytes that were allocated.
    const [, weight, ids] = /^\s*\d+\s+(\d+)[\d ]*: ([\d ]+)$/.exec(line) ?? [];
    if (!ids) return [];
    const stack = ids.split(" ").flatMap((id) => locations.get(id) ?? []);
    const runs = (pattern: RegExp) => stack.some(({ name }) => pattern.test(name));
    const kind = runs(MEMORY) ? "memory" : runs(/^runtime\.cgocall$/) ? "native" : undefined;
    return [{ weight: Number(weight), stack, kind, isStartup: runs(/^runtime\.doInit/) }];
  });
}

export const go: Toolchain = {
  extensions: ["go"],
  comment: "//",
  projects: [project],
  failureStart: /^\s*--- FAIL/,
  checkSettings: /(^|\/)(\.golangci\.\w+|staticcheck\.conf)$/,
  dependencies: [[/(^|\/)go\.mod$/, (text) => captures(text, /^(?:require)?\s+(\S+) v\d/gm)]],
  artifacts: {
    homeFolders: ["go"],
    sharedCaches: ["go-build", "golangci-lint", "staticcheck"],
    setupInputs: ["*go.mod", "*go.sum"],
    packages: ["vendor"],
  },
  environment: { codePaths: ["GOWORK"] },
  protection: {
    runnerSettings: [
      [/_test\.go$/, (text) => text.match(/^func (TestMain|init)\((.*\}\s*$|[\s\S]*?^\})/gm)?.join() ?? ""],
    ],
    testsShareProcess: true,
    repeatsBenchmark,
    detectsRunner: [/\b(runtime\.Callers?|testing\.Testing)\b|\bLookup\("test\./],
  },
  testRunner,
  benchmarkTools: [
    {
      format: "go",
      command: /\bgo test .*-bench\b/,
      output: /^Benchmark\S*\s+\d+\s+[\d.]+ ns\/op/m,
      fixedWork: /benchtime[= ]\d+x/,
    },
  ],
  profilers: [pprof, perfOfGo],
};

/** Go allows that in a package's external tests, and reports the two as runs of one benchmark. */
async function repeatsBenchmark({ repository, base, path, after }: FileChange): Promise<boolean> {
  const declared = (path.endsWith("_test.go") && after.match(/^func Benchmark\w*\(/gm)) || [];
  if (declared.length === 0) return false;
  const beside = `:(glob)${posix.join(posix.dirname(path), "*_test.go")}`;
  const patterns = declared.flatMap((line) => ["-e", line]);
  return repository.git.succeeds(["grep", "--quiet", "--fixed-strings", ...patterns, base, "--", beside]);
}
