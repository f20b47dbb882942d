import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CommandRunner } from "../../src/checkouts/executor.ts";
import { runTests } from "../../src/gates/tests/run-tests.ts";
import { project } from "../support/fixtures.ts";

async function read(command, text) {
  const runner = new CommandRunner(import.meta.dirname, { PATH: process.env.PATH, TEXT: text });
  const { tests, duplicates, problem } = await runTests(runner, command, {});
  return problem ?? [...[...tests.values()].map((result) => Object.values(result).join("|")), ...duplicates];
}
const printed = (text) => read('printf %s "$TEXT"', text);
const reported = (text) => read('printf %s "$TEXT" > "$PAWL_REPORT"', text);

const XML = `<?xml version="1.0"?>
<testsuites><testsuite name="s">
  <testcase classname="c" name="a &amp; b"/>
  <testcase classname="c" name="fails"><failure message="m">\u001b[31mwhy</failure></testcase>
  <testcase classname="s" name="later"><skipped/></testcase>
</testsuite></testsuites>`;

test("a JUnit report reads the same with a BOM and CRLF", async () => {
  const results = ["s > c > a & b|passed|", "s > c > fails|failed|why", "s > later|skipped|"];
  expect(await reported(XML)).toEqual(results);
  expect(await reported(`\ufeff${XML.replaceAll("\n", "\r\n")}`)).toEqual(results);
});

test("a second run of a quiet pytest is noticed, and a pytest that a test started is not taken for one", async () => {
  const pytest = (output) => read(`eval "set -- $PYTEST_ADDOPTS"; echo "$TEXT" > "\${2#*=}"; printf '${output}'`, XML);
  expect(await pytest("3 passed in 0.01s\n1 failed, 2 passed in 0.02s\n")).toContain("starts pytest more than once");
  expect(await pytest("\n-- Captured stdout call --\n3 passed in 0.01s\n1 failed in 0.02s\n")).toHaveLength(3);
});

test("TAP gives subtests their parent's name, and a skip or a to-do is no pass", async () => {
  const tap = `noise
TAP version 14
# Subtest: outer
    ok 1 - inner # time=3ms
    not ok 2 - broken
      ---
      ok 3 - only quoted
      ...
    1..2
not ok 1 - outer
ok 2 - later # SKIP no network
ok 3 - soon # TODO
1..3
`;
  expect(await printed(tap)).toEqual([
    "outer > inner|passed|",
    "outer > broken|failed|ok 3 - only quoted",
    "outer|failed|",
    "later|skipped|",
    "soon|skipped|",
  ]);
});

test("tests that share a name are all counted, and the name is reported", async () => {
  expect(await printed("1..2\nok same\nnot ok same\n# why\n")).toEqual(["same|passed|", "same (2)|failed|why", "same"]);
});

test("TAP is read past a second stream's start, a progress bar, and logs that look like results or tear them", async () => {
  const streams = "TAP version 13\nok 1 a\n1..1\n50%\r100%\nTAP version 13\nnot ok 1 b\n1..1\n";
  expect(await printed(streams)).toEqual(["a|passed|", "b|failed|"]);
  const logs = "ok connected\nok 1 a\nok 200 from the server\nloading...not ok 2 b\n1..2\n";
  expect(await printed(logs)).toEqual(["a|passed|", "b|failed|"]);
});

test("a test that pytest ran again counts once, by its last try", async () => {
  const tries = (name, last) => `<testcase name="${name}"/><testcase name="${name}">${last}</testcase>`;
  const xml = `<testsuite name="pytest" tests="2">${tries("a", "")}${tries("b", "<failure>why</failure>")}</testsuite>`;
  expect(await reported(xml)).toEqual(["a|passed|", "b|failed|why"]);
});

test("other files in a report folder are passed over, and a broken report among them is not", async () => {
  const others = `mkdir "$PAWL_REPORT"; cd "$PAWL_REPORT"; echo '<summary/>' > a.xml; echo '{}' > b.json; : > c.txt
echo '<html><br>' > d.html; printf %s "$TEXT" > TEST-e.xml`;
  expect(await read(others, XML)).toHaveLength(3);
  expect(await read(others, XML.slice(0, -30))).toContain("not well-formed");
});

test("cargo's results are read though logs tear their lines, and a torn test of a program that died has failed", async () => {
  const running = (name) => `     Running tests/${name}.rs (target/debug/deps/${name}-0123456789abcdef)`;
  const output = `${running("a")}
test good ... [INFO] warm
ok
test bad ... ok so far
FAILED
[INFO] no line feedtest late ... ok
failures:

failures:
    bad

test result: FAILED. 2 passed; 1 failed
${running("b")}
test dies ... [INFO] about to
`;
  expect(await printed(output)).toEqual([
    "a tests/a.rs > good|passed|",
    "a tests/a.rs > late|passed|",
    "a tests/a.rs > bad|failed|",
    "b tests/b.rs > dies|failed|",
  ]);
});

test("nextest's last line about a test counts", async () => {
  const output = `        SKIP [         ] (───) s waits
  TRY 1 FAIL [   0.004s] (───) s moody
  TRY 2 PASS [   0.004s] (1/2) s moody
     SIGSEGV [   0.009s] (2/2) s::more dies
     Summary [   0.015s] 2 tests run: 1 passed (1 flaky), 1 failed, 1 skipped
`;
  expect(await printed(output)).toEqual([
    "s > waits|skipped|",
    "s > moody|passed|",
    expect.stringMatching(/^s::more > dies\|failed/),
  ]);
});

test.each([
  ["go test -C sub ./...", "test -C sub -v ./..."],
  ["go -C=sub test", "test -C sub -v"],
  ["go build -C sub", "build -C sub"],
])("%s keeps its first flag first", async (command, args) => {
  const repo = project();
  repo.write({ "../bin/go": '#!/bin/sh\necho "$@"' });
  chmodSync(join(repo.bin, "go"), 0o755);
  const { finished } = await runTests(new CommandRunner(repo.dir, repo.env), command, {});
  expect(finished.output.trim()).toBe(args);
});

test.each([
  [printed, "all good\n", "reported no tests, and exited with code 0"],
  [printed, "1..0\n", "reported no tests"],
  [printed, "1..3\nok 1\n", "plans 3 tests and reports 1"],
  [printed, "TAP version 13\nok 1\n", "breaks off"],
  [printed, "1..1\nok 1\nBail out! no database\n", "no database"],
  [reported, XML.slice(0, -30), "not well-formed XML"],
  [reported, "<html/>", "starts with <html>"],
  [reported, "", "an empty report"],
  [reported, '{"testResults":[', "cut short"],
])("results that are not whole are a problem, never a pass (%#)", async (how, text, problem) => {
  expect(await how(text)).toContain(problem);
});
