// Makes the known runners report each test, however deep in npm scripts, Makefiles or shell scripts they are started.
// The command itself is never rewritten: the hooks reach the runners through the environment.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../core/text.ts";
import { type Env, privateDir, which } from "../platform/paths.ts";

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

/** Shell scripts that stand in front of a program on PATH. `$real` is the program, and `$hooks` their folder. */
const WRAPPERS = {
  node: `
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
set -- \${script:+"$script"} --test-reporter="$hooks/reporter.mjs" --test-reporter-destination="$PAWL_TEST_RESULTS/$$.node" "$@"`,
  go: `
[ "$1" = test ] || exec "$real" "$@"
shift
set -- test -v "$@"`,
  cargo: `
case "$1 $2" in "test "* | "t "* | "+"*" test") ;; *) exec "$real" "$@" ;; esac
more=--no-fail-fast
for word; do
  shift
  case "$word" in -q | --quiet | --no-fail-fast | --nocapture | --no-capture) ;; *) set -- "$@" "$word" ;; esac
  case "$word" in test | t) set -- "$@" $more; more= ;; esac
done
export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false
exec 2>&1`,
};

/** Writes the hooks to the folder `hooks`. With the variables that it returns, runners write to the folder `results`. */
export function installHooks(hooks: string, results: string, env: Env): Env {
  const bin = privateDir(hooks, "bin");
  writeFileSync(join(hooks, "preload.cjs"), NODE_PRELOAD);
  writeFileSync(join(hooks, "reporter.mjs"), NODE_REPORTER);
  for (const [program, body] of Object.entries(WRAPPERS)) {
    if (which(program, env)) writeFileSync(join(bin, program), wrapper(program, body, hooks), { mode: 0o755 });
  }
  const pytestOptions = `--continue-on-collection-errors --junitxml=${shellQuote(join(results, "pytest.xml"))}`;
  return {
    PAWL_TEST_RESULTS: results,
    PATH: `${bin}:${env.PATH ?? ""}`,
    NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} --require ${JSON.stringify(join(hooks, "preload.cjs"))}`.trim(),
    PYTEST_ADDOPTS: `${env.PYTEST_ADDOPTS ?? ""} ${pytestOptions}`.trim(),
  };
}

function wrapper(program: string, body: string, hooks: string): string {
  return `#!/bin/sh
hooks=${shellQuote(hooks)}
real=$(PATH=\${PATH##*"$hooks/bin:"}; command -v ${program})
[ -n "$PAWL_TEST_RESULTS" ] || exec "$real" "$@"
${body}
unset PAWL_TEST_RESULTS
exec "$real" "$@"
`;
}
