import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { CommandRunner } from "../../src/checkouts/executor.ts";
import { takeProfile } from "../../src/measure/profile/profile.ts";
import { project } from "../support/fixtures.ts";
import { allowGo } from "../support/toolchains.ts";

async function profile(repo, command) {
  const checkout = Object.assign(new CommandRunner(repo.dir, repo.env), { prepare: async () => undefined });
  return takeProfile({ command, auto: true, timeoutMs: 120_000 }, checkout, "HEAD", new AbortController().signal);
}

const PYTHON = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
const LIBRARY = `import re, time
def spin(n):
    total = 0
    for i in range(n):
        total += i % 7
def churn():
    lists = []
    for i in range(700_000):
        lists.append([i])
def search():
    re.search("(a|b)+c", "ab" * 1000)
def find(items):
    return -1 in items
def nap():
    time.sleep(0.3)
`;

const python = (script) =>
  profile(
    project({ "lib.py": LIBRARY, "main.py": `import lib\nif __name__ == "__main__":\n    ${script}\n` }),
    `${PYTHON} main.py`,
  );

test.each([
  ["threads", "f.ThreadPoolExecutor(2)"],
  ["forked processes", 'f.ProcessPoolExecutor(2, m.get_context("fork"))'],
  ["spawned processes", 'f.ProcessPoolExecutor(2, m.get_context("spawn"))'],
  ["a pool that ends its workers by a signal", "m.Pool(2)"],
])("Python's profile shows the work of %s, and not the wait for it", async (_, pool) => {
  const { functions, text } = await python(`import concurrent.futures as f, multiprocessing as m
    with ${pool} as pool: list(pool.map(lib.spin, [3_000_000] * 2))`);
  expect(functions[0].name).toBe("spin");
  expect(text).toMatch(/Hottest lines:\n.*% +lib\.py:[45] +\w/);
});

test.each([
  // The sampler can miss any one call that holds the interpreter's lock.
  [
    "for _ in range(5): lib.search()",
    /^.*search +lib\.py:10 +\(Pattern\.search .*start-up and imports.*% in native code/s,
  ],
  ["lib.churn()", /garbage collection\.\n.*allocated:\n( +\d+\.\d|100\.0)% +churn +lib\.py:6/s],
  ["lib.nap()", /^.*nap +lib\.py:14 +\(waiting/],
  ["items = [0] * 100_000\n    for _ in range(300): lib.find(items)", /^.*% +find +lib\.py:12/],
])("Python's profile tells where the time of %j goes", async (script, expected) => {
  expect((await python(script)).text).toMatch(expected);
});

test.each([
  ["cjs", 'const { churn } = require("./lib.cjs");', "module.exports = { churn };"],
  ["mjs", 'import { churn } from "./lib.mjs";', "export { churn };"],
])("Node's profile sets imports apart, and shows hot lines and who allocates (%s)", async (type, imports, exports) => {
  const repo = project({
    [`lib.${type}`]: `function churn() {
      const kept = [];
      for (let i = 0; i < 4e6; i++) kept.push({ i });
    }
    for (let i = 0, sum = 0; i < 2e7; i++) sum = (sum + i) % 7;
    ${exports}`,
    [`main.${type}`]: `${imports}\nfor (let n = 0; n < 4; n++) churn();`,
  });
  const { text } = await profile(repo, `node main.${type}`);
  expect(text).toMatch(/start-up and imports +\(.*lib\.\w+ \d/);
  expect(text).toMatch(/Hottest lines:.*lib\.\w+:3 +for \(let i.*allocated:\n.*churn +lib\.\w+:1/s);
});

test("Go's profile shows hot lines and who allocates", async () => {
  const repo = project({
    "go.mod": "module a\ngo 1.19\n",
    "a.go": "package a\n\nvar kept []*int\n\nfunc Churn() {\n\tkept = make([]*int, 64)\n}\n",
    "a_test.go":
      'package a\nimport "testing"\nfunc BenchmarkA(b *testing.B) { for i := 0; i < b.N; i++ { Churn() } }\n',
  });
  allowGo(repo);
  const { text } = await profile(repo, "go test -run '^$' -bench .");
  expect(text).toMatch(/garbage collection.*a\.go:6 +kept = make.*allocated:\n.*a\.Churn/s);
}, 180_000);

test("a program that `go run` builds and deletes has a profile", async () => {
  const repo = project({
    "go.mod": "module a\ngo 1.19\n",
    "sum/sum.go":
      "package sum\n\n//go:noinline\nfunc Spin() (n int) {\n\tfor i := 0; i < 1e9; i++ { n += i % 7 }\n\treturn\n}\n",
    "main.go": 'package main\nimport "a/sum"\nfunc main() { println(sum.Spin()) }\n',
  });
  allowGo(repo);
  repo.allow("perf", "addr2line");
  const { text } = await profile(repo, "go run .");
  expect(text).toMatch(/sum\.Spin.*sum\/sum\.go:5/s);
}, 180_000);
