import { posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { Chores, committedFiles } from "../chores.ts";
import type { ProjectFolder } from "../folder.ts";
import type { ProjectKind } from "../toolchain.ts";
import { testCommands } from "./tests.ts";

export const project: ProjectKind = {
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
