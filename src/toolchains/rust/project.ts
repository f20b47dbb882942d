import { posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { tomlValues } from "../../core/toml.ts";
import { Chores } from "../chores.ts";
import type { ProjectFolder } from "../folder.ts";
import type { ProjectKind } from "../toolchain.ts";
import { testCommands } from "./tests.ts";

export const project: ProjectKind = {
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
