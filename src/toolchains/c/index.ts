import { posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { committedFiles } from "../chores.ts";
import { isBenchmarkScript, type ProjectFolder } from "../folder.ts";
import { perf } from "../perf.ts";
import type { ProjectKind, Toolchain } from "../toolchain.ts";

const EXTENSIONS = ["c", "cc", "cpp", "cxx", "h", "hpp"];
const CHECK_TARGET = /^(lint|typecheck|check-(format|style)|(format|fmt)-check)$/;
const JOBS = '"$(getconf _NPROCESSORS_ONLN)"';

const cmake: ProjectKind = {
  manifests: ["CMakeLists.txt"],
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
      checks: formatChecks(folder),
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

const make: ProjectKind = {
  manifests: MAKEFILES.toReversed(),
  programs: /^g?make$/,
  testsAreOpaque: true,
  // A program that is built at the top of the tree is not CMake's.
  claims: ({ builtPrograms }) => builtPrograms.some((path) => !path.includes("/")),
  read(folder) {
    const text = folder.read(MAKEFILES.find((name) => folder.has(name)) ?? "Makefile");
    const targets = [...text.matchAll(/^(\w[\w./ -]*):(?!=)/gm)].flatMap(([, names = ""]) => names.trim().split(/ +/));
    const programs = folder.builtPrograms;
    // A target that has a source file of its name makes a program. Any other is taken to run one.
    const isProgram = (target: string) =>
      folder.files.some((file) =>
        EXTENSIONS.some((ending) => posix.basename(file) === `${posix.basename(target)}.${ending}`),
      );
    const named = programs.filter((program) => targets.includes(program) || isProgram(program));
    const benchmarks = [...new Set(targets)].filter(
      (target) => !target.includes(".") && isBenchmarkScript(`${target}.c`),
    );
    return {
      kind: "Make",
      build: programs.length > 0 ? ["make -j", JOBS, ...named.map(shellQuote)].join(" ") : undefined,
      tests: ["test", "check", "tests"].filter((target) => targets.includes(target)).map((target) => `make ${target}`),
      checks: [
        ...new Set(targets.filter((target) => CHECK_TARGET.test(target)).map((target) => `make ${target}`)),
        ...formatChecks(folder),
      ],
      benchmarks: benchmarks.map((target) => (isProgram(target) ? `./${target}` : `make -s ${target}`)),
    };
  },
};

function formatChecks(folder: ProjectFolder): string[] {
  const sources = committedFiles(...EXTENSIONS.map((ending) => `*.${ending}`));
  return folder.has(".clang-format") ? [`${sources} clang-format --dry-run -Werror`] : [];
}

export const c: Toolchain = {
  extensions: EXTENSIONS,
  comment: "//",
  projects: [cmake, make],
  checkSettings: /(^|\/)\.clang-(format|tidy)$/,
  artifacts: {
    sharedCaches: ["ccache", "sccache", "zig", "bazel", "bazelisk", "vcpkg"],
    buildFiles: [...cmake.manifests, ...make.manifests],
    caches: ["*.o"],
    cacheMarkers: ["CMakeCache.txt"],
  },
  environment: { codePaths: ["LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "PKG_CONFIG_PATH"] },
  benchmarkTools: [
    {
      format: "google-benchmark",
      output: /^Benchmark +Time +CPU +Iterations/m,
      flags: '--benchmark_out="$PAWL_REPORT"',
      fixedWork: /min_time=\d+x/,
      variable: 'BENCHMARK_OUT="$PAWL_REPORT"',
    },
  ],
  profilers: [perf],
};
