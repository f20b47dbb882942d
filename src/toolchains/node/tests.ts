import { writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { simpleCommands } from "../../shell/referenced-paths.ts";
import { looksLikeTest, type ProjectFolder } from "../folder.ts";
import { readReport } from "../formats/report.ts";
import { readTap } from "../formats/tap.ts";
import type { TestRunner } from "../toolchain.ts";
import type { Scripts } from "./scripts.ts";

/** `test` often lints, audits and counts coverage too. */
const TEST_SCRIPTS = ["test:unit", "tests-only", "test-only", "unit", "test"];

/** The arguments with which a runner reports each test. */
const RUNNERS = new Map(
  Object.entries({
    vitest: ["--run"],
    jest: [],
    tape: [],
    tap: ["-Rtap"],
    mocha: ["--reporter", "tap"],
    ava: ["--tap"],
  }),
);

export function testCommands(folder: ProjectFolder, scripts: Scripts, run: (script: string) => string): string[] {
  const named = TEST_SCRIPTS.filter((name) => scripts.has(name) && !scripts.get(name)?.includes("no test specified"));
  // A runner that is called directly needs neither the linter nor the coverage tool around it.
  const direct = named.flatMap((name) =>
    simpleCommands(scripts.get(name) ?? "", ".").flatMap(({ words }) => {
      const at = words.findIndex((word) => RUNNERS.has(word));
      const [runner = "", ...args] = at < 0 ? [] : words.slice(at);
      const program = runner && installed(folder, runner);
      const all = [...args, ...(RUNNERS.get(runner) ?? [])];
      return program ? { runner, command: [program, ...all].map(shellQuote).join(" ") } : [];
    }),
  );
  const needsFlags = direct.filter(({ runner }) => runner === "mocha" || runner === "ava");
  const usesNodeTest = folder.files.some(
    (file) => looksLikeTest(file) && /\.[cm]?js$/.test(file) && folder.read(file).includes("node:test"),
  );
  const commands = [
    ...needsFlags.map(({ command }) => command),
    ...named.map(run),
    ...direct.map(({ command }) => command),
    ...(usesNodeTest ? ["node --test"] : []),
  ];
  return [...new Set(commands)];
}

/** The path of a package's program, which in a workspace may lie at the top. */
export function installed(folder: ProjectFolder, name: string): string | undefined {
  const paths = [".", posix.relative(`/${folder.path}`, "/")].map((dir) => posix.join(dir, "node_modules/.bin", name));
  return paths.find((path) => folder.exists(path));
}

/** jest and vitest take reporters from their arguments only. Those that a test starts in turn are left alone. */
const NODE_PRELOAD = String.raw`
const results = process.env.PAWL_TEST_RESULTS;
const runner = /\/(?:\.bin\/(jest|vitest)|(jest)(?:-cli)?\/bin\/jest(?:\.js)?|(vitest)\/vitest\.mjs)$/.exec(process.argv[1] ?? "");
if (results && runner && !process.argv.some((word) => word === "--outputFile" || word.startsWith("--outputFile="))) {
  delete process.env.PAWL_TEST_RESULTS;
  const file = results + "/" + Date.now() + "-" + process.pid + ".jest";
  const added = runner.includes("jest")
    ? ["--json", "--outputFile=" + file]
    : ["--reporter=default", "--reporter=json", "--outputFile.json=" + file];
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}
`;

/** Node's own reporters leave out the file that a test is in. */
const NODE_REPORTER = `
export default async function* (events) {
  const tests = [];
  const suites = [];
  for await (const { type, data } of events) {
    if (type === "test:start") suites[data.nesting] = data.name;
    if ((type !== "test:pass" && type !== "test:fail") || (type === "test:pass" && data.details.type === "suite")) continue;
    const error = data.details.error?.cause ?? data.details.error;
    tests.push({
      path: [data.file ?? "", ...suites.slice(0, data.nesting), data.name === data.file ? "" : data.name],
      status: (data.skip ?? data.todo ?? false) !== false ? "skipped" : type === "test:pass" ? "passed" : "failed",
      failure: error && String(error.stack ?? error),
    });
  }
  yield JSON.stringify(tests);
}
`;

const NODE_WRAPPER = `
# A script that sets NODE_OPTIONS, as many do for jest, would drop the preload.
case "$NODE_OPTIONS" in *"$hooks/preload.cjs"*) ;; *) export NODE_OPTIONS="$NODE_OPTIONS --require \\"$hooks/preload.cjs\\"" ;; esac
case " $* " in *" --test "*) ;; *) exec "$real" "$@" ;; esac
# tsx passes Node's options on. For any other script, --test is an argument of its own.
case "$1" in -*) script= ;; */tsx | */tsx/dist/cli.mjs) script=$1; shift ;; *) exec "$real" "$@" ;; esac
case " $* $NODE_OPTIONS" in
  *" --test-reporter-destination"*) ;;
  *" --test-reporter"*) set -- --test-reporter-destination=stdout "$@" ;;
  *) set -- --test-reporter=spec --test-reporter-destination=stdout "$@" ;;
esac
set -- \${script:+"$script"} --test-reporter="$hooks/reporter.mjs" --test-reporter-destination="$PAWL_TEST_RESULTS/$$.node" "$@"`;

export const testRunner: TestRunner = {
  names: ["vitest", "jest", "node --test"],
  command: /\b(jest|vitest|npm test)\b|--test\b/,
  wrappers: { node: NODE_WRAPPER },
  install(hooks, _results, env) {
    writeFileSync(join(hooks, "preload.cjs"), NODE_PRELOAD);
    writeFileSync(join(hooks, "reporter.mjs"), NODE_REPORTER);
    return { NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} --require ${JSON.stringify(join(hooks, "preload.cjs"))}`.trim() };
  },
  reportOption: /--outputFile/,
  read(stdout, reports) {
    // Where there is a report, TAP on stdout tells of the same tests.
    const own = reports.filter((file) => /\.(jest|node)$/.test(file));
    return own.length > 0 ? own.flatMap(readReport) : readTap(stdout);
  },
};
