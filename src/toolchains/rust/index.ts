import { existsSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { tomlKeys, tomlSettings, tomlValues } from "../../core/toml.ts";
import { type Env, userHome } from "../../platform/paths.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import { Chores } from "../chores.ts";
import type { ProjectFolder } from "../folder.ts";
import { readCargo, readNextest } from "../formats/cargo.ts";
import { perf } from "../perf.ts";
import type { Environment, ProjectKind, Protection, TestRunner, Toolchain } from "../toolchain.ts";

const project: ProjectKind = {
  manifests: ["Cargo.toml"],
  programs: /^cargo$/,
  read(folder) {
    const workspace = tomlValues(folder.read("Cargo.toml"), "workspace").length > 0;
    const benches = folder.matching(/(^|\/)benches\/[^/]+(\/main)?\.rs$/, /criterion_main!|#\[bench\]/);
    return {
      kind: "Rust",
      build: cargoBuild(folder),
      tests: testCommands(folder, workspace),
      checks: checkCommands(folder),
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

function checkCommands(folder: ProjectFolder): string[] {
  const chores = new Chores(folder);
  const formats = folder.has("rustfmt.toml", ".rustfmt.toml") || chores.mention("cargo( \\S+)? fmt|rustfmt");
  const lints = folder.has("clippy.toml", ".clippy.toml") || chores.mention("clippy");
  return [
    ...(formats ? ["cargo fmt --all --check"] : []),
    ...(lints ? [`cargo clippy ${chores.argumentsOf("cargo clippy") ?? "-- -D warnings"}`] : []),
  ];
}

const environment: Environment = {
  privateOutput: (root, env) => (sharesTarget(env, root) ? "target" : undefined),
  inCheckout(checkout, root, env) {
    const target = join(checkout, "target");
    return sharesTarget(env, root) ? { CARGO_TARGET_DIR: target, CARGO_BUILD_BUILD_DIR: target } : {};
  },
};

function sharesTarget(env: Env, root: string): boolean {
  if (env.CARGO_TARGET_DIR || env.CARGO_BUILD_TARGET_DIR || env.CARGO_BUILD_BUILD_DIR) return true;
  if (!existsSync(join(root, "Cargo.toml"))) return false;
  const folders = [
    env.CARGO_HOME ?? join(userHome(env), ".cargo"),
    join(root, ".cargo"),
    join(dirname(root), ".cargo"),
  ];
  const settings = folders.flatMap((dir) =>
    ["config.toml", "config"].map((name) => readTextIfPresent(join(dir, name))),
  );
  const targets = settings.flatMap((text) => tomlValues(text, "build.target-dir", "build.build-dir"));
  return targets.some((target) => /^(\/|\.\.|\{)/.test(String(target)));
}

function testCommands(folder: ProjectFolder, workspace: boolean): string[] {
  if (folder.matching(/\.rs$/, /#\[(\w+::)?test\b|^\s*\/\/[/!] ```/m).length === 0) return [];
  return workspace ? ["cargo test --workspace", "cargo test"] : ["cargo test"];
}

const CARGO_WRAPPER = `
verb= previous=
for word; do
  case "$previous $word" in "--color "* | "--config "* | "-C "* | "-Z "* | *" "[-+]*) ;; *) verb="$verb $word" ;; esac
  previous=$word
done
case "$verb " in " test "* | " t "* | " nextest run "* | " nextest r "*) ;; *) exec "$real" "$@" ;; esac
case " $* " in *" --fail-fast "* | *" --max-fail"* | *" --no-run "*) more= ;; *) more=--no-fail-fast ;; esac
# The flags that are dropped would hide the tests' names, or their programs'.
for word; do
  shift
  case "$word" in -q | --quiet | -v | -vv | --verbose | --no-fail-fast | --nocapture) ;; *) set -- "$@" "$word" ;; esac
  case "$word" in test | t | run | r) set -- "$@" $more; more= ;; esac
done
export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false NEXTEST_STATUS_LEVEL=skip
exec 2>&1`;

const testRunner: TestRunner = {
  names: ["cargo test", "cargo nextest"],
  command: /\bcargo (test|nextest)\b/,
  wrappers: { cargo: CARGO_WRAPPER },
  read: (stdout) => [...readCargo(stdout), ...readNextest(stdout)],
};

const TEST_SETTINGS = [
  ...["test", "bench", "profile.test", "profile.bench", "package.autotests", "package.autobenches"],
  ...["lib", "bin.*", "example.*"].flatMap((target) =>
    ["test", "doctest", "bench", "harness"].map((key) => `${target}.${key}`),
  ),
];

const protection: Protection = {
  runnerFiles: [/(^|\/)(\.cargo\/config(\.toml)?|\.config\/nextest\.toml)$/],
  runnerSettings: [[/(^|\/)Cargo\.toml$/, (text) => tomlSettings(text, ...TEST_SETTINGS)]],
  inlineTestChange: async (change) => (await import("./inline-tests.ts")).inlineTestChange(change),
  detectsRunner: [/cfg!\(test\)|cfg!?\((not\()?debug_assertions\)/],
};

const DEPENDENCY_TABLES = ["", "workspace.", "target.*."].flatMap((scope) =>
  ["", "dev-", "build-"].map((kind) => `${scope}${kind}dependencies`),
);

export const rust: Toolchain = {
  extensions: ["rs"],
  comment: "//",
  projects: [project],
  failureStart: /\berror\[\w+\]:|panicked at/,
  checkSettings: /(^|\/)\.?(rustfmt|clippy)\.toml$/,
  testFiles: /_tests\.rs$/,
  dependencies: [[/(^|\/)Cargo\.toml$/, (text) => tomlKeys(text, ...DEPENDENCY_TABLES)]],
  artifacts: { buildFiles: ["Cargo.toml"] },
  environment,
  protection,
  testRunner,
  benchmarkTools: [
    {
      format: "criterion",
      command: /\bcargo (\+\S+ )?bench\b/,
      output: /\btime: +\[[\d.]+ |\bbench: +[\d,.]+ ns\/iter/,
    },
  ],
  profilers: [perf],
};
