import { writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { simpleCommands } from "../../shell/referenced-paths.ts";
import { looksLikeTest, type ProjectFolder } from "../folder.ts";
import { type TestResult, UnreadableResults } from "../formats/results.ts";
import { readTap } from "../formats/tap.ts";
import { readReport } from "../formats/test-reports.ts";
import type { TestRunner } from "../toolchain.ts";
import { isWritten, type Scripts } from "./scripts.ts";

/** Parts of `test`, for where that cannot pass, as when it audits over the network. */
const NARROWER_SCRIPTS = ["tests-only", "test-only", "test:unit", "unit"];

const RUNNERS = ["vitest", "jest", "tape", "tap", "mocha", "ava"];

/** The whole `test` script comes first, and then ever less of it. */
export function testCommands(folder: ProjectFolder, scripts: Scripts, run: (script: string) => string): string[] {
  const isUsable = (name: string) =>
    isWritten(scripts.get(name)) && !/--watch(All)?(\s|$)/.test(scripts.get(name) ?? "");
  const callsOf = (name: string) => simpleCommands(scripts.get(name) ?? "").map(({ words }) => words);
  const named = ["test", ...NARROWER_SCRIPTS].filter(isUsable);
  // With `&&`, a step that fails already would keep all later ones from running.
  const steps = callsOf("test").map((words) => /^(?:npm|pnpm|yarn) (?:run )?(\S+)$/.exec(words.join(" "))?.[1] ?? "");
  const everyStep =
    steps.length > 1 && steps.every((step) => scripts.has(step))
      ? `failed=0; ${steps.map((step) => `${run(step)} || failed=1; `).join("")}exit $failed`
      : [];
  // A runner that is called directly needs neither the linter nor the coverage tool around it.
  const direct = ["test", ...NARROWER_SCRIPTS].flatMap(callsOf).flatMap((words) => {
    const at = words.findIndex((word) => RUNNERS.includes(word));
    const [runner, ...args] = at < 0 ? [] : words.slice(at).filter((word) => !/^--watch(All)?$/.test(word));
    const program = runner && installed(folder, runner);
    return program ? [program, ...args].map(shellQuote).join(" ") : [];
  });
  const usesNodeTest = folder.files.some(
    (file) => looksLikeTest(file) && /\.[cm]?js$/.test(file) && folder.read(file).includes("node:test"),
  );
  const whole = isUsable("test") ? [run("test"), everyStep].flat() : [];
  return [...new Set([...whole, ...named.map(run), ...direct, ...(usesNodeTest ? ["node --test"] : [])])];
}

/** The path of a package's program, which in a workspace may lie at the top. */
export function installed(folder: ProjectFolder, name: string): string | undefined {
  const paths = [".", folder.wayUp].map((dir) => posix.join(dir, "node_modules/.bin", name));
  return paths.find((path) => folder.exists(path));
}

/** These runners take reporters from their arguments only. Those that a test starts in turn are left alone. */
const NODE_PRELOAD = String.raw`
// Deno takes this file from NODE_OPTIONS too, and would refuse it the environment.
const results = typeof Deno === "undefined" && process.env.PAWL_TEST_RESULTS;
const program = /\/(?:\.bin\/_?(jest|vitest|mocha|ava)|(jest)(?:-cli)?\/bin\/jest(?:\.js)?|(vitest)\/vitest\.mjs|(mocha)\/bin\/_?mocha(?:\.js)?|(ava)\/entrypoints\/cli\.m?js)$/;
const runner = results && program.exec(process.argv[1] ?? "")?.slice(1).find(Boolean);
const hasOwnReport = {
  jest: / --outputFile[ =]/,
  vitest: / --outputFile[ =]/,
  mocha: / (-R|--reporter)[ =](?!(spec|dot|list|min|nyan|progress)\b)/,
  ava: / (-t|--tap|--watch|debug)( |$)/,
};
if (runner && !hasOwnReport[runner].test(process.argv.join(" "))) {
  delete process.env.PAWL_TEST_RESULTS;
  const file = results + "/" + Date.now() + "-" + process.pid;
  const added = {
    jest: ["--json", "--outputFile=" + file + ".jest"],
    vitest: ["--reporter=default", "--reporter=json", "--outputFile.json=" + file + ".jest"],
    mocha: ["--reporter", __dirname + "/mocha.cjs"],
    ava: ["--tap"],
  }[runner];
  if (runner === "mocha") process.env.PAWL_MOCHA_REPORT = file + ".node.pawl";
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}
`;

const MOCHA_REPORTER = `
const { writeFileSync } = require("node:fs");
const file = process.env.PAWL_MOCHA_REPORT;
module.exports = function (runner) {
  const tests = [];
  for (const [event, status] of Object.entries({ pass: "passed", fail: "failed", pending: "skipped" })) {
    runner.on(event, (test, error) => {
      const failure = error && String(error.stack ?? error);
      tests.push({ path: [test.file ?? "", ...test.titlePath()], status, failure });
    });
  }
  runner.once("end", () => writeFileSync(file, JSON.stringify(tests)));
};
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
set -- \${script:+"$script"} --test-reporter="$hooks/reporter.mjs" --test-reporter-destination="$PAWL_TEST_RESULTS/$$.node.pawl" "$@"`;

const DENO_WRAPPER = `
case " $* " in *" --junit-path"*) exec "$real" "$@" ;; " test "*) shift ;; *) exec "$real" "$@" ;; esac
set -- test --junit-path="$PAWL_TEST_RESULTS/$$.deno" "$@"`;

export const testRunner: TestRunner = {
  names: ["vitest", "jest", "mocha", "AVA", "node --test", "deno test"],
  command: /\b(jest|vitest|mocha|ava|tape?|(npm|deno|bun) test)\b|--test\b/,
  wrappers: { node: NODE_WRAPPER, deno: DENO_WRAPPER },
  install(hooks, _results, env) {
    writeFileSync(join(hooks, "preload.cjs"), NODE_PRELOAD);
    writeFileSync(join(hooks, "reporter.mjs"), NODE_REPORTER);
    writeFileSync(join(hooks, "mocha.cjs"), MOCHA_REPORTER);
    return {
      NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} --require ${JSON.stringify(join(hooks, "preload.cjs"))}`.trim(),
      // Turborepo would keep these variables from its tasks, and replay a task's log in place of running it.
      TURBO_ENV_MODE: "loose",
      TURBO_FORCE: "true",
    };
  },
  reportOption: /--outputFile/,
  read(stdout, reports) {
    const reported = reports.filter((file) => /\.(jest|deno|node\.pawl)$/.test(file)).flatMap(readReport);
    return reported.length > 0 ? [...reported, ...otherTap(stdout)] : readTap(stdout);
  },
};

/** The TAP of a runner such as tape, beside those that wrote reports. What is no whole TAP was then only a test's log. */
function otherTap(stdout: string[]): TestResult[] {
  // That of `node --test` ends with its duration, and tells of the same tests as its report.
  const streams = stdout.join("\n").split(/^(?=TAP version )/m);
  try {
    return readTap(streams.flatMap((text) => (/^# duration_ms /m.test(text) ? [] : text.split("\n"))));
  } catch (error) {
    if (error instanceof UnreadableResults) return [];
    throw error;
  }
}
