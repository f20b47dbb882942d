import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeSummary, summarize } from "../../src/measure/profile/summary.ts";
import { readPprof } from "../../src/toolchains/go/index.ts";
import { definitionOf } from "../../src/toolchains/perf.ts";
import { project } from "../support/fixtures.ts";

const isOwn = (file) => file.startsWith("/p/");
const describe = (samples, budget = 2000) => describeSummary(summarize(samples, "/p", isOwn), budget);

test("time in a library is charged to the project's function that called it, and start-up is set apart", () => {
  const [parse, render] = [
    { name: "parse", file: "/p/a.py", line: 3, at: 5 },
    { name: "render", file: "/p/b.py", line: 9 },
  ];
  const samples = [
    { weight: 6, stack: [{ name: "Pattern.sub" }, { name: "sub", file: "/lib/re.py" }, parse, render], kind: "native" },
    { weight: 1.5, stack: [render] },
    { weight: 2, stack: [parse], isStartup: true },
    { weight: 0.5, stack: [{ name: "exec" }] },
  ];
  expect(describe(samples).split("\n")).toEqual([
    " 60.0%  parse  a.py:3  (Pattern.sub 60.0%)  mainly from render",
    " 15.0%  render  b.py:9",
    "  5.0%  outside the project's code  (exec 5.0%)",
    " 20.0%  start-up and imports  (a.py 20.0%)",
    "Of the whole run, the work spends 60.0% in native code.",
    "Hottest lines:",
    " 60.0%  a.py:5",
  ]);
});

test("where start-up is most of a run, its functions are listed too", () => {
  const samples = [{ weight: 1, stack: [{ name: "tables", file: "/p/a.py", line: 3 }], isStartup: true }];
  expect(describe(samples)).toMatch(/^100\.0% +tables +a\.py:3\n100\.0% +start-up and imports, with those above/);
});

test("pprof's samples keep their inlined calls", () => {
  const raw = `Samples:
samples/count cpu/nanoseconds
          3   30000000: 1 2 
          1   10000000: 2 
Locations
     1: 0x40e1a5 M=1 runtime.mallocgc /go/src/runtime/malloc.go:900 s=0
     2: 0x4f0000 M=1 example.com/m/text.(*Reader).Peek /p/text/reader.go:12:0 s=10
             example.com/m.Parse /p/parse.go:40:0 s=30`;
  expect(describe(readPprof(raw.split("\n")))).toBe(
    `100.0%  text.(*Reader).Peek  text/reader.go:10  (runtime.mallocgc 75.0%)  mainly from m.Parse
Of the whole run, the work spends 75.0% in allocation and garbage collection.
Hottest lines:
100.0%  text/reader.go:12`,
  );
});

test.each([
  [
    "parse_value",
    ["a.h:static int parse_value(char *s);", "a.c:  return parse_value(s);", "a.c:static int parse_value(char *s)"],
  ],
  [
    "<lib::lexer::Lexer as core::iter::Iterator>::next",
    ["src/tree.rs:    fn next(&mut self) {", "src/lexer.rs:    fn next(&mut self) {"],
  ],
  ["spin", ["a.c:long spin(long n);", "a.c:long spin(long n) { return n; }"]],
  ["lib::walk::{{closure}}", ["src/lib.rs:    walk(a);", "src/lib.rs:pub fn walk<T>(a: T) {"]],
  ["main.(*Tree).Insert", ["a.go:func (l *List) Insert() {", "a.go:func (t *Tree) Insert() {"]],
])("a native symbol leads to its definition: %s", (symbol, found) => {
  const lines = found.map((line, index) => line.replace(":", `\0${index + 1}\0`)).join("\n");
  expect(definitionOf(symbol, lines)?.line).toBe(found.length);
});

test("a profile stays within its budget, hottest first", () => {
  const samples = Array.from({ length: 50 }, (_, n) => ({
    weight: n + 1,
    stack: [{ name: `é${n}`, file: "/p/a.c", line: 1 }],
  }));
  const text = describe(samples, 200);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(200);
  expect(text).toMatch(/^ +3\.9% +é49 .*\n.*é48/);
});

function experiment(profile) {
  const spin = "{ for (let i = 0, sum = 0; i < 3e7; i++) sum = (sum + i) % 7; }";
  const repo = project({
    "a.md": `---\nmetric: { name: n, script: node bench.js, direction: maximize, noise: 0 }\nprofile: ${profile}\n---\nRaise it.`,
    "bench.js": 'console.log(require("./lib.js")());',
    "lib.js": `\nfunction before() ${spin}\nmodule.exports = () => (before(), 1);`,
  });
  const agent = `cat > ${repo.base}/$PAWL_ATTEMPT.md; [ $PAWL_ATTEMPT = 2 ] || sed -i.old 's/before/after/; s/, 1)/, 2)/' lib.js; rm -f *.old`;
  const run = () =>
    repo.pawl(["experiment", "run", "a.md", "--max-experiments", "2", "--no-learn", "--agent-command", agent]);
  return { run, prompt: (n) => readFileSync(join(repo.base, `${n}.md`), "utf8") };
}

test("the prompt has the incumbent's hottest functions, and a keep refreshes them", async () => {
  const { run, prompt } = experiment("auto");
  await run();
  expect(prompt(1)).toMatch(/## Where the time goes now\n.*\d\.\d% +before +lib\.js:2/s);
  expect(prompt(2)).toMatch(/% +after +lib\.js:2/);
});

test("a doc's own profile is cut to the budget, and its failure costs a warning and no attempt", async () => {
  const { run, prompt } = experiment("grep -q before lib.js && seq 100000");
  const { stderr, stdout } = await run();
  expect(prompt(1)).toMatch(/\n {4}1\n {4}2\n.*\(and more\)/s);
  expect(prompt(1).length).toBeLessThan(8000);
  expect(stderr).toMatch(/warning: There is no profile of \w+: the profile command exited with code 1/);
  expect(prompt(2)).not.toContain("Where the time goes");
  expect(stdout).toContain("2 attempts, 1 kept");
});
