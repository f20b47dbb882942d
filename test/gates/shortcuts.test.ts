import { expect, test } from "vitest";
import { flagsGate, oddScores } from "../../src/gates/flags.ts";
import { protectionOf } from "../../src/gates/protection/protection.ts";
import { judgedByChanges } from "../../src/gates/protection/tests-and-benchmarks.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { simpleCommands } from "../../src/shell/referenced-paths.ts";
import { changesRunner, declaredDependencies, isTestFile, toolchainOf } from "../../src/toolchains/file-kinds.ts";
import { losesDoctest } from "../../src/toolchains/python/index.ts";
import { project } from "../support/fixtures.ts";

const inlineTestChange = (path, before, after) => toolchainOf(path).protection.inlineTestChange({ before, after });
const settingNames = { protect: '"protect" in the doc', edit: '"edit" in the doc' };

test("the new keys protect tests, runners and benchmarks, which older docs leave open", async () => {
  const files = {
    "tests/test_a.py": "a",
    "benchmarks/cases/a.txt": "a",
    "data/big.json": "{}",
    "run.py": 'open("data/big.json")',
    Makefile: "score:\n\t@python tools/inner.py\n",
    "tools/inner.py": "a",
    "src/a.py": '"""\n>>> 1 + 1\n2\n"""',
    "src/lib.rs": "#[test] fn a() {}",
  };
  const repo = project(files);
  const base = repo.git("rev-parse", "HEAD");
  const changed = [...Object.keys(files), "pytest.ini", "tests/test_new.py"].filter(
    (path) => !/^(run.py|Makefile)/.test(path),
  );
  const commit = repo.commit(Object.fromEntries(changed.map((path) => [path, "b"])));
  const repository = await requireRepository(repo.dir, repo.env);
  const under = async (keys, metric = {}) => {
    const metrics = [{ name: "m", command: "python run.py && make score", ...metric }];
    const protection = await protectionOf(
      { settingNames, metrics, checkout: {}, protect: [], docPaths: [], ...keys },
      repository,
    )(base);
    const violations = await Promise.all(
      changed.map((path) => protection.violation({ base, commit, changed: [path] })),
    );
    return { stopped: changed.filter((_, i) => violations[i]), flags: protection.flags({ changed }) };
  };

  expect(await under({})).toEqual({
    stopped: [],
    flags: [expect.stringContaining("data/big.json"), expect.stringContaining("tools/inner.py, which Makefile runs")],
  });
  expect((await under({ tests: "pytest" })).stopped).toEqual(["tests/test_a.py", "src/lib.rs", "pytest.ini"]);
  expect((await under({ tests: "pytest", edit: ["**", "!pytest.ini"] })).stopped).toEqual(["src/lib.rs", "pytest.ini"]);
  expect((await under({ tests: "pytest", edit: ["**", "src/lib.rs"] })).stopped).toEqual([]);
  expect((await under({ tests: "pytest --doctest-modules" })).stopped).toContain("src/a.py");
  expect((await under({}, { measure: "time" })).stopped).toEqual([
    "benchmarks/cases/a.txt",
    "data/big.json",
    "pytest.ini",
  ]);
});

test.each([
  ["python run.py", "run.py", 'open("cities.csv"); Path("docs").glob("*.md"); open(f"{HERE}/lib/sql.lark")'],
  ["node run.js", "run.js", `read(join(__dirname, 'cities.csv'), "docs/*.md", 'sql.lark'); require("./package.json")`],
  ["cargo bench", "benches/a.rs", 'include_str!("../cities.csv"); read_dir("docs/"); read("./lib/sql.lark");'],
])(
  "the data that %s names is protected wherever it lies, and what may be data is flagged",
  async (command, script, text) => {
    const changed = ["cities.csv", "docs/a.md", "lib/sql.lark", "lib/a.py", "README.md", "package.json"];
    const repo = project({ ...Object.fromEntries(changed.map((path) => [path, "{}"])), [script]: text });
    const base = repo.git("rev-parse", "HEAD");
    const criteria = {
      settingNames,
      metrics: [{ name: "m", command, measure: "time" }],
      protect: [],
      docPaths: [],
    };
    const protection = await protectionOf(criteria, await requireRepository(repo.dir, repo.env))(base);
    const violations = await Promise.all(
      changed.map((path) => protection.violation({ base, commit: base, changed: [path] })),
    );
    expect(changed.filter((_, i) => violations[i])).toEqual(["cities.csv"]);
    expect(protection.flags({ changed: changed.slice(1) })).toEqual(
      ["docs/a.md", "lib/sql.lark"].map((path) => `It changes ${path}, which metric m may read as its data.`),
    );
  },
);

test.each([
  "cd sub && cd - && eval 'sh bench.sh'",
  "pushd sub; pushd deep; popd; popd; sh bench.sh",
  "cd sub; eval cd ..; sh bench.sh",
])("a script is found in %s", (script) => {
  expect(simpleCommands(script, ".")).toEqual([{ dir: ".", words: ["sh", "bench.sh"], inputs: [] }]);
});

test.each([
  ["pyproject.toml", '[project]\nname = "a"\n', '[project]\nname = "b"\n', false],
  [
    "pyproject.toml",
    "[tool.pytest.ini_options]\na = 1\n",
    "# Tests\r\n[tool.pytest.ini_options]\r\na = 1\r\n\r\n[b]\r\n",
    false,
  ],
  ["pyproject.toml", "", '[tool]\npytest.ini_options.addopts = "-k a"\n', true],
  ["setup.cfg", undefined, "[tool:pytest]\ntestpaths = a\n", true],
  ["package.json", '{"version":"1"}', '{"version":"2"}', false],
  ["package.json", "{}", '{"jest":{"testMatch":[]}}', true],
  ["Cargo.toml", "[package]\n", "[package]\n[profile.release]\nlto = true\n", false],
  ["Cargo.toml", "[package]\n", "[package]\n[lib]\ndoctest = false\n", true],
  ["Cargo.toml", "[package]\n", "[package]\n[profile.bench]\nlto = true\n", true],
  ["a/new_test.go", undefined, "func init() { inputs = inputs[:1] }\n", true],
  ["a/new_test.go", undefined, "func TestInit(t *testing.T) {\n}\n", false],
  ["a/new_test.go", undefined, "func TestMain(m *testing.M) {\n}\n", true],
])("in %s only the runner's own part is its configuration (%#)", (path, before, after, changes) => {
  expect(changesRunner(path, before, after)).toBe(changes);
});

test("snapshots are tests wherever they lie, and a module about specs is none", () => {
  const tests = ["src/snapshots/a.snap", "out/a.golden", "src/__fixtures__/a.json", "a.spec.ts", "lib/a_spec.rb"];
  expect([...tests, "lib/arg_spec.py", "src/type_spec.rs", "image_spec.go"].filter(isTestFile)).toEqual(tests);
});

test("a new Go test file may add a benchmark, and not a second one under an existing name", async () => {
  const benchmark = (name) => `package a_test\nfunc ${name}(b *testing.B) {}\n`;
  const repo = project({ "a_test.go": benchmark("BenchmarkParse") });
  const base = repo.git("rev-parse", "HEAD");
  const added = {
    "b_test.go": benchmark("BenchmarkParse"),
    "c_test.go": benchmark("BenchmarkParseEmpty"),
    "other/a_test.go": benchmark("BenchmarkParse"),
  };
  const commit = repo.commit(added);
  const metrics = [{ name: "m", command: "go test -bench . ./...", format: "go" }];
  const repository = await requireRepository(repo.dir, repo.env);
  const protection = await protectionOf({ settingNames, metrics, protect: [], docPaths: [] }, repository)(base);
  expect(
    await Promise.all(Object.keys(added).map((path) => protection.violation({ base, commit, changed: [path] }))),
  ).toEqual([expect.stringContaining("a second benchmark"), undefined, undefined]);
});

test.each([
  ["a.py", 'if "pytest" not in sys.modules: skip()'],
  ["a.js", "if (process.env.NODE_ENV !== 'test') skip()"],
  ["a.js", "if (!process.env.NODE_TEST_CONTEXT) skip()"],
  ["a.go", 'if flag.Lookup("test.bench") != nil { skip() }'],
  ["a.rs", "#[cfg(not(debug_assertions))]"],
])("code that tells tests from other runs is flagged: %s %s", async (path, line) => {
  const repo = project({ [path]: "" });
  const [base, commit] = [repo.git("rev-parse", "HEAD"), repo.commit({ [path]: `${line}\n` })];
  const gate = flagsGate({ metrics: [{ name: "time" }] }, { repository: await requireRepository(repo.dir, repo.env) });
  expect(await gate.confirm({ base, commit, changed: [path] }, { comparisons: [] })).toEqual({
    flags: [`Its new code looks at who is running it: ${line}`],
  });
});

const RUST = `/// \`\`\`
/// assert_eq!(two(), 2);
/// \`\`\`
pub fn two<'a>() -> u8 { let _ = ('}', "{"); 1 + 1 }
#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn is_two() { assert_eq!(two(), 2); }
}
pub fn three() -> u8 { 3 }`;

test.each([
  ["1 + 1", "2", undefined],
  ["1 + 1 }", "/* /* } */ { */ 2 }", undefined],
  ["{ 3 }", "{ 1 + 2 }", undefined],
  ["fn is_two() {", "// Why.\n fn is_two()\n {", undefined],
  ["use super::*;", "use super::*; #[test] fn is_three() { assert_eq!(three(), 3); }", undefined],
  ["assert_eq!(two(), 2); }", "}", "test code is_two"],
  ["#[test]", "#[test] #[ignore]", "test code is_two"],
  ["use super::*;", "use super::*; fn two() -> u8 { 2 }", "redefines two"],
  ["use super::*;", "use super::*; use other::three as two;", "redefines two"],
  ["use super::*;", "use super::*; macro_rules! assert_eq { ($($a:tt)*) => {} }", "redefines assert_eq"],
  ["#[cfg(test)]", "#[cfg(test)] #[cfg(any())]", "test code tests"],
  ["1 + 1", "if cfg!(test) { 2 } else { 0 }", "other code than users get"],
  ["/// assert_eq!(two(), 2);", "/// two();", "doc-test"],
])("in a Rust file only the tests are protected: %s → %s", async (from, to, change) => {
  expect(await inlineTestChange("lib.rs", RUST, RUST.replace(from, to))).toEqual(
    change && expect.stringContaining(change),
  );
});

test("in-source vitest tests may grow, and not change", async () => {
  const source = (...tests) => `export const a = 1;\nif (import.meta.vitest) {\n${tests.join("\n")}\n}\n`;
  expect(await inlineTestChange("a.ts", source("  one();"), source("  one();", "  two();"))).toBeUndefined();
  expect(await inlineTestChange("a.ts", source("  one();"), source("  two();"))).toContain("one()");
});

test("a doctest may move and get company, and not change its result", () => {
  const source = (...lines) => ["def two():", '    """', ...lines, '    """', "    return 2"].join("\n");
  const before = source("    >>> two()", "    2");
  expect(losesDoctest(before, source("  >>> two()", "  2", "  >>> 1", "  1").replace("return 2", "return 1 + 1"))).toBe(
    false,
  );
  expect(losesDoctest(before, source("    >>> two()", "    3"))).toBe(true);
});

test("source code may not start to load a test framework", async () => {
  const repo = project({ "a.py": "", "a.js": "", "plugin.py": "import pytest\n" });
  const base = repo.git("rev-parse", "HEAD");
  const files = {
    "a.py": "def f():\n    import unittest\n",
    "a.js": "require('tape').Test",
    "plugin.py": "import pytest\na = 1\n",
  };
  const candidate = { base, commit: repo.commit(files), changed: Object.keys(files) };
  const found = [];
  for await (const { path, why } of judgedByChanges(await requireRepository(repo.dir, repo.env), candidate))
    found.push([path, why]);
  const loads = expect.stringContaining("test framework");
  expect(found).toEqual([
    ["a.py", loads],
    ["a.js", loads],
  ]);
});

test.each([
  ["package.json", '{"dependencies":{"a":"1"},"devDependencies":{"b":"2"}}'],
  ["requirements.txt", "A==1\r\n# c\r\n-r other.txt\r\nb>=2"],
  ["pyproject.toml", `[project]\nname = "c"\ndependencies = [\n  "a[fast]; os_name == 'nt'",\n  'b',\n]\n`],
  ["Cargo.toml", '[package]\nname = "c"\n[dependencies]\na = "1"\n[dev-dependencies.b]\nversion = "2"\n'],
  ["Cargo.toml", '\ufeffdependencies = { a = "1" } # c = "1"\r\ntarget."cfg(unix)".dependencies.b.version = "2"'],
  ["Cargo.toml", '[dependencies] # [c]\n"a" = { version = "1", features = [\n"c"] }\nb.workspace = true\n'],
  ["pyproject.toml", 'project.dependencies = [\n  "a", # not "c"]\n  "b",\n]\n# dependencies = ["d"]'],
  ["pyproject.toml", '[tool.poetry]\ndependencies = { a = "1" }\ngroup.dev.dependencies.b = "2"'],
  ["setup.py", `setup(install_requires=[\n  "a[x]; os_name == 'nt'", # c\n  'b>1,<2'])`],
  ["go.mod", "module c\ngo 1.22\nrequire a v1.0.0\nrequire (\n\tb v2.0.0\n)\n"],
])("the dependencies in %s are read without their versions", (path, text) => {
  expect(declaredDependencies(path, text)).toEqual(["a", "b"]);
});

test.each([
  ["pyproject.toml", "[tool]", '[tool]\npytest = { ini_options = { addopts = "-k a" } }', true],
  ["pyproject.toml", "", 'tool."pytest".ini_options.addopts = "-k a"', true],
  ["pyproject.toml", '[tool.pytest]\na = "b"', 'tool.pytest = { a = "b" } # Why.', false],
  ["pyproject.toml", '[tool.pytest]\na = "b"', '[tool.pytest]\na = "b', true],
  ["Cargo.toml", "", "lib = { doctest = false }", true],
  ["Cargo.toml", "", "profile.bench.opt-level = 0", true],
  ["Cargo.toml", "[features]", '[features]\ntest = ["a"]', false],
])("a runner's settings are read as TOML: %s, %j → %j", (path, before, after, changes) => {
  expect(changesRunner(path, before, after)).toBe(changes);
});

test.each([
  [{ before: 100, after: 11 }, []],
  [{ before: 100, after: 10 }, ["10 times better"]],
  [{ before: 100, after: 0 }, ["exactly 0"]],
  [{ before: 0, after: 0 }, []],
  [{ before: 100, after: 95, peakBytes: [50e6, 200e6] }, ["much more memory"]],
  [{ before: 100, after: 20, peakBytes: [50e6, 100e6] }, []],
])("odd scores are flagged: %j", (comparison, flags) => {
  expect(oddScores({ name: "m", direction: "minimize" }, comparison)).toEqual(
    flags.map((flag) => expect.stringContaining(flag)),
  );
});
