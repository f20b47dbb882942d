// Rust, Go, CMake and Make. What they must build depends on the program that the command runs.
import { posix } from "node:path";
import { shellQuote } from "../core/text.ts";
import { isBenchmarkScript, type Language, type ProjectFolder } from "./folder.ts";

const C_SOURCES = /\.(c|cc|cpp|cxx|h|hpp)$/;
const JOBS = '"$(getconf _NPROCESSORS_ONLN)"';

export const rust: Language = {
  manifests: ["Cargo.toml"],
  sources: /\.rs$/,
  programs: /^cargo$/,
  read(folder) {
    const manifest = folder.read("Cargo.toml");
    const workspace = /^\[workspace\]/m.test(manifest);
    const benches = folder.matching(/(^|\/)benches\/[^/]+(\/main)?\.rs$/, /criterion_main!|#\[bench\]/);
    return {
      kind: "Rust",
      build: cargoBuild(folder),
      tests: folder.matching(/\.rs$/, /#\[(\w+::)?test\b|^\s*\/\/[/!] ```/m).length > 0 ? cargoTests(workspace) : [],
      benchmarks: benches.map((file) => {
        const name = posix.basename(file.replace(/(\/main)?\.rs$/, ""));
        const target = `bench${workspace ? " --workspace" : ""} --bench ${shellQuote(name)}`;
        return folder.read(file).includes("criterion_main!")
          ? `cargo ${target} -- --warm-up-time 0.2 --measurement-time 0.5 --nresamples 1001 --noplot`
          : `RUSTC_BOOTSTRAP=1 cargo ${target}`;
      }),
      needs: ["Cargo.lock", ".cargo", "vendor"],
    };
  },
};

function cargoTests(workspace: boolean): string[] {
  return workspace ? ["cargo test --workspace", "cargo test"] : ["cargo test"];
}

/** Builds beforehand what the command would, so that compiling is never part of a time. */
function cargoBuild({ command, calls, builtPrograms }: ProjectFolder): string | undefined {
  const variables = /(?:\b\w+=(?:"[^"]*"|'[^']*'|\S*) +)*(?=cargo )/.exec(command)?.[0] ?? "";
  for (const words of calls) {
    const verb = words.findIndex((word) => word === "run" || word === "bench");
    if (words[0] !== "cargo" || verb < 0) continue;
    const own = words.slice(0, words.includes("--") ? words.indexOf("--") : undefined);
    const build = words[verb] === "run" ? own.with(verb, "build") : [...own, "--no-run"];
    return variables + build.map(shellQuote).join(" ");
  }
  for (const program of builtPrograms) {
    const [, profile, example] = /(?:^|\/)target\/([\w-]+)\/(?:examples\/(.+))?/.exec(program) ?? [];
    if (!profile) continue;
    const flag = profile === "debug" ? "" : profile === "release" ? " --release" : ` --profile ${profile}`;
    return `cargo build${flag}${example ? ` --example ${shellQuote(example)}` : ""}`;
  }
  return undefined;
}

export const go: Language = {
  manifests: ["go.mod"],
  sources: /\.go$/,
  programs: /^go$/,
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
      tests:
        folder.matching(/_test\.go$/).length > 0 ? [`go test -count=1 ${folder.has("go.mod") ? "./..." : "."}`] : [],
      benchmarks: packagesOf(folder.matching(/_test\.go$/, /^func Benchmark/m)).map(
        (dir) => `go test -run '^$' -bench . -benchtime 200ms ${shellQuote(dir)}`,
      ),
      needs: ["vendor", "go.work"],
    };
  },
};

export const cmake: Language = {
  manifests: ["CMakeLists.txt"],
  sources: C_SOURCES,
  programs: /^(cmake|ctest)$/,
  read(folder) {
    const named = folder.builtPrograms.map((program) => program.split("/"));
    const parents = named.flatMap((parts) => parts.slice(1).map((_, n) => parts.slice(0, n + 1).join("/")));
    const configured = [...parents, "build"].find((path) => folder.exists(`${path}/CMakeCache.txt`));
    const dir = configured ?? parents[0] ?? "build";
    const lists = folder.matching(/(^|\/)CMakeLists\.txt$/).map((file) => ({ file, text: folder.read(file) }));
    const all = lists.map(({ text }) => text).join("\n");
    const options = cmakeOptions(all, folder.read(`${dir}/CMakeCache.txt`));
    const quoted = shellQuote(dir);
    return {
      kind: "CMake",
      build: `cmake -S . -B ${quoted} ${options.map(shellQuote).join(" ")} && cmake --build ${quoted} -j ${JOBS}`,
      tests: /\b(add_test|enable_testing|include\s*\(\s*CTest)\b/i.test(all)
        ? [`ctest --test-dir ${quoted} --output-junit "$PAWL_REPORT"`, `(cd ${quoted} && ctest)`]
        : [],
      benchmarks: lists.flatMap(({ file, text }) =>
        [...text.matchAll(/add_executable\s*\(\s*([\w.-]*(?:bench|perf)[\w.-]*)/gi)].map(([, target = ""]) =>
          shellQuote(posix.join(dir, posix.dirname(file), target)),
        ),
      ),
    };
  },
};

/** The project's own options as the user has set them or, where they have not, with its tests and benchmarks on. */
function cmakeOptions(lists: string, cache: string): string[] {
  const cached = (name: string) => new RegExp(`^${name}:\\w+=([^\\r\\n]+)`, "m").exec(cache)?.[1];
  const declared = [...lists.matchAll(/^\s*option\s*\(\s*(\w+)\s+"[^"]*"\s*(\w*)\s*\)/gim)];
  const changed = declared.flatMap(([, name = "", usual]) => {
    const wanted = /(BUILD|ENABLE|WITH)\w*_(TEST(S|ING)?|BENCH(MARKS?)?)$/.test(name) ? "ON" : undefined;
    const value = cached(name) ?? wanted;
    return value && value.toUpperCase() !== (usual || "OFF").toUpperCase() ? `-D${name}=${value}` : [];
  });
  return [`-DCMAKE_BUILD_TYPE=${cached("CMAKE_BUILD_TYPE") ?? "Release"}`, ...new Set(changed)];
}

const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];

export const make: Language = {
  manifests: MAKEFILES,
  sources: C_SOURCES,
  programs: /^g?make$/,
  read(folder) {
    const text = folder.read(MAKEFILES.find((name) => folder.has(name)) ?? "Makefile");
    const targets = [...text.matchAll(/^(\w[\w./ -]*):(?!=)/gm)].flatMap(([, names = ""]) => names.trim().split(/ +/));
    const programs = folder.builtPrograms;
    // A target that has a source file of its name makes a program. Any other is taken to run one.
    const isProgram = (target: string) =>
      folder.files.some((file) => C_SOURCES.test(file) && posix.parse(file).name === posix.basename(target));
    const named = programs.filter((program) => targets.includes(program) || isProgram(program));
    const benchmarks = [...new Set(targets)].filter(
      (target) => !target.includes(".") && isBenchmarkScript(`${target}.c`),
    );
    return {
      kind: "Make",
      build: programs.length > 0 ? ["make -j", JOBS, ...named.map(shellQuote)].join(" ") : undefined,
      tests: ["test", "check", "tests"].filter((target) => targets.includes(target)).map((target) => `make ${target}`),
      benchmarks: benchmarks.map((target) => (isProgram(target) ? `./${target}` : `make -s ${target}`)),
    };
  },
};
