// What the conventions of the common languages say that a file is for.
import { z } from "zod";
import { parseJson } from "../core/json.ts";

const TEST_FOLDER = /(^|\/)(tests?|specs?|__(tests?|snapshots|fixtures)__|testdata|test[_-](data|fixtures|utils))\//i;
const TEST_NAME =
  /(^|\/)(test_[^/]*\.py|tests?\.\w+|[^/]*[._-](test\.\w+|spec\.(?!(py|rs|go|c|h)$)\w+)|[^/]*\.(snap|golden)|[^/]*_tests\.rs|[^/]*Tests?\.(java|kt|cs))$/;
const BENCHMARK_FOLDER = /(^|\/)_*(bench|benches|benchmarks?|perf)_*\//i;
const BENCHMARK_NAME = /(^|[/._-])bench(es|marks?)?([._-][^/]*)?$|Benchmarks?\.\w+$/;
const PROSE = /(^|\/)(readme|changelog|notes)[^/]*$/i;

/** A test, or the data and helpers beside it. */
export function isTestFile(path: string): boolean {
  return (TEST_FOLDER.test(path) || TEST_NAME.test(path)) && !PROSE.test(path);
}

/** A benchmark, or the data beside it. */
export function isBenchmarkFile(path: string): boolean {
  return (BENCHMARK_FOLDER.test(path) || (BENCHMARK_NAME.test(path) && !path.endsWith(".md"))) && !PROSE.test(path);
}

/** Files that a runner loads as soon as they exist, so that a new one counts as much as a changed one. */
const RUNNER_FILES = [
  /(^|\/)(\.?pytest\.(ini|toml)|conftest\.py|(site|user)customize\.py)$/,
  // `python -m pytest` looks in the current folder first.
  /^(src\/)?(_?pytest|unittest)(\.py$|\/)/,
  /(^|\/)(jest\.(config|setup)|vitest\.(config|workspace|projects|setup)|ava\.config|node\.config)\.[\w.]+$/,
  /(^|\/)(\.mocharc\.\w+|\.taprc|\.rspec|phpunit\.xml(\.dist)?)$|(^|\/)__mocks__\//,
  /(^|\/)(\.cargo\/config(\.toml)?|\.config\/nextest\.toml)$/,
];

/** Files in which only a part configures a runner, and the way to get that part. */
const SHARED_FILES: [name: RegExp, part: (text: string) => string][] = [
  [
    /(^|\/)(pyproject\.toml|setup\.cfg|tox\.ini)$/,
    (text) => sections(text, /^\[.*\bpytest|^\s*"?(tool\.)?pytest"?\./m),
  ],
  [/(^|\/)Cargo\.toml$/, cargoSettings],
  [/(^|\/)package\.json$/, (text) => JSON.stringify(parseJson(runnerKeys, text.trim()) ?? {}).replace(/^\{\}$/, "")],
  [/(^|\/)vite\.config\.\w+$/, (text) => (/\btest\s*:/.test(text) ? text : "")],
  [/_test\.go$/, (text) => text.match(/^func (TestMain|init)\((.*\}\s*$|[\s\S]*?^\})/gm)?.join() ?? ""],
];

const runnerKeys = z.object({ jest: z.unknown(), mocha: z.unknown(), ava: z.unknown(), tap: z.unknown() }).partial();

export function mayConfigureRunner(path: string): boolean {
  return [...RUNNER_FILES, ...SHARED_FILES.map(([name]) => name)].some((name) => name.test(path));
}

/** Whether a change to a file alters how tests or benchmarks are run. A side on which there is no file is undefined. */
export function changesRunner(path: string, before: string | undefined, after: string | undefined): boolean {
  if (RUNNER_FILES.some((name) => name.test(path))) return true;
  return SHARED_FILES.some(([name, part]) => name.test(path) && part(before ?? "") !== part(after ?? ""));
}

/** The sections of a TOML or INI file that match, without comments and blank lines. */
export function sections(text: string, wanted: RegExp): string {
  const lines = text.split("\n").map((line) => line.trim());
  const all = lines
    .filter((line) => line && !/^[#;]/.test(line))
    .join("\n")
    .split(/\n(?=\[[^,\n]*\](?:\s*#.*)?$)/m);
  return all.filter((section) => wanted.test(section)).join("\n");
}

function cargoSettings(text: string): string {
  const switches = text.match(/^\s*(test|doctest|bench|harness|autotests|autobenches)\s*=.*$/gm) ?? [];
  return [sections(text, /^\[(\[(test|bench)\]|profile\.(test|bench))/), ...switches.map((line) => line.trim())].join(
    "",
  );
}
