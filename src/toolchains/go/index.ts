import { posix } from "node:path";
import { captures } from "../../core/text.ts";
import type { FileChange, Toolchain } from "../toolchain.ts";
import { perfOfGo, pprof } from "./profiler.ts";
import { project } from "./project.ts";
import { testRunner } from "./tests.ts";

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
  return (
    (await repository.git.ask(["grep", "--quiet", "--fixed-strings", ...patterns, base, "--", beside])) !== undefined
  );
}
