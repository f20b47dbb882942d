import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";

const SIZE = ["--run", "cat *.txt | wc -c", "--score", "size", "--direction", "minimize"];

function everything(dir) {
  return readdirSync(dir, { recursive: true })
    .filter((path) => statSync(join(dir, path)).isFile())
    .map((path) => [path, readFileSync(join(dir, path), "base64")]);
}

test("it measures the working tree as it is, and touches nothing, not even in .git", async () => {
  const repo = project({ "a.txt": "x".repeat(100), "gone.txt": "x".repeat(100), ".gitignore": "ignored.txt\n" });
  repo.git("rm", "-q", "gone.txt");
  repo.write({ "a.txt": "x".repeat(40), "new file.txt": "x".repeat(10), "ignored.txt": "x".repeat(999) });
  const before = everything(repo.dir);
  const result = await repo.json(["compare", "main", ...SIZE]);
  expect(result).toMatchObject({
    verdict: "better",
    change: -0.75,
    interval: [-0.75, -0.75],
    pairs: 4,
    method: "plain",
  });
  expect(everything(repo.dir)).toEqual(before);
  expect(readdirSync(repo.env.TMPDIR)).toEqual([]);
});

test("--fail-on worse is a gate, and --doc shows no holdout", async () => {
  const metrics =
    "[{name: size, script: cat a.txt, direction: minimize}, {name: secret, script: echo 777, direction: maximize, holdout: true}]";
  const repo = project({ "a.txt": "10", ".pawl/experiments/up.md": `---\nmetric: ${metrics}\n---\nShrink it.\n` });
  repo.commit({ "a.txt": "12" });
  const worse = await repo.pawl(["compare", "HEAD~", "HEAD", "--doc", "up", "--fail-on", "worse"]);
  expect(worse).toMatchObject({ code: 1, stdout: "worse: HEAD is worse than HEAD~.\n  size 10 → 12 (+20%)\n" });
  expect(worse.stderr).not.toMatch(/secret|777/);
  const same = await repo.pawl(["compare", "HEAD", "--doc", "up", "--fail-on", "worse"]);
  expect(same).toMatchObject({ code: 0, stdout: expect.stringMatching(/^same/) });
});

test("bad input gets its cause and cure", async () => {
  const repo = project({ "run.sh": "true" });
  repo.write({ "run.sh": "echo broken; exit 3" });
  for (const [args, code, message] of [
    [["mian", "--run", "true"], 2, /"mian" is no revision.*Did you mean "main"/],
    [["main"], 2, /--run/],
    [["main", "--run", "true", "--select", "x"], 2, /--format/],
    [["main", "--run", "sh run.sh"], 1, /Cannot measure the working tree: .*code 3[\s\S]*broken[\s\S]*--setup/],
    [["main", "HEAD", "--run", "exit 4"], 1, /Cannot measure main: .*code 4/],
    [["main", "--run", "no-such-program"], 1, /Cannot measure main: .*code 127/],
  ]) {
    expect(await repo.pawl(["compare", ...args])).toMatchObject({ code, stderr: expect.stringMatching(message) });
  }
});

test("a command that runs another copy of the changed files gets no verdict", async () => {
  const repo = project({ "score.js": "console.log(10)" });
  repo.write({ "score.js": "console.log(10) // A note" });
  const compare = (run) => repo.json(["compare", "main", "--run", run, ...SIZE.slice(2)]);
  const before = everything(repo.dir);
  expect(await repo.pawl(["compare", "main", "--run", `node ${repo.dir}/score.js`, ...SIZE.slice(2)])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/No verdict.*metric size stays the same.*absolute path/),
  });
  for (const run of ["node score.js", "node score.js | tail -1; echo 10"])
    expect(await compare(run)).toMatchObject({ verdict: "same", flags: [] });
  expect(everything(repo.dir)).toEqual(before);
});

test("a copy that set-up installs follows its commit when the checkouts are swapped", async () => {
  const repo = project({ "score.js": "console.log(100 + process.env.PAWL_SEED % 1000 / 1000)" });
  repo.write({ "score.js": "console.log(50 + process.env.PAWL_SEED % 1000 / 1000)" });
  const flags = ["--setup", "cp score.js installed.js", "--run", "node installed.js", ...SIZE.slice(2)];
  const { verdict, change } = await repo.json(["compare", "main", ...flags]);
  expect([verdict, change]).toEqual(["better", expect.closeTo(-0.5, 1)]);
});

test("uncommitted changes inside a submodule are refused", async () => {
  const [repo, inner] = [project({ "a.txt": "x" }), project({ "b.txt": "x" })];
  repo.git("-c", "protocol.file.allow=always", "submodule", "add", inner.dir, "inner");
  repo.write({ "inner/b.txt": "xx" });
  const { code, stderr } = await repo.pawl(["compare", "main", ...SIZE]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("inside the submodule inner cannot be compared")]);
});

test("when the time is up, the answer is inconclusive", async () => {
  const result = await project({ a: "" }).json(["compare", "main", "--run", "sleep 60", "--max-time", "300ms"]);
  expect(result).toMatchObject({ verdict: "inconclusive", change: null, interval: null, pairs: 0 });
});

test("a change that hangs, or fails until the time is up, does not pass the gate", async () => {
  const repo = project({ "run.sh": "sleep 0.03" });
  const gate = ["compare", "main", "--run", "sh run.sh", "--max-time", "4s", "--fail-on", "worse"];
  repo.write({ "run.sh": "sleep 60" });
  expect(await repo.pawl(gate)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^worse.*Its first run took/s),
  });
  repo.write({ "run.sh": `mkdir ${repo.env.HOME}/failed && exit 3; sleep 60` });
  expect(await repo.pawl(gate)).toMatchObject({ code: 1, stderr: expect.stringMatching(/working tree: .*code 3/) });
});

test("a timed command whose output repeats and now differs is never better, though its times may differ", async () => {
  const script = (seconds, result) => `sleep ${seconds}; echo "took ${seconds}s"; echo "sum ${result} $PAWL_SEED"`;
  const repo = project({ "run.sh": script(0.25, 42) });
  const compare = () => repo.json(["compare", "main", "--run", "sh run.sh", "--min-gain", "40%"]);
  repo.write({ "run.sh": script(0.02, 0) });
  expect(await compare()).toMatchObject({
    verdict: "inconclusive",
    outputDiffers: expect.stringMatching(/^line 2 was "sum 42 \d+", and is now "sum 0 /),
  });
  repo.write({ "run.sh": script(0.02, 42) });
  expect(await compare()).toMatchObject({ verdict: "better", outputDiffers: null });
});

test("a gate that runs out of time goes on with a change that looks plainly slower", async () => {
  const repo = project({ "run.sh": "sleep 0.4; echo 1" });
  repo.write({ "run.sh": "sleep 0.4; echo 5" });
  const limit = ["--max-time", "700ms", "--fail-on", "worse"];
  expect(await repo.pawl(["compare", "main", "--run", "sh run.sh", ...SIZE.slice(2), ...limit])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^worse/),
  });
});

test("a change to files that the command does not use is the same", async () => {
  const repo = project({ "score.js": "console.log(10)", "lib.js": "", "run.sh": "node score.js", "README.md": "" });
  repo.write({ "README.md": "Hello", "lib.js": "// A note" });
  expect(await repo.json(["compare", "main", "--run", "sh run.sh", ...SIZE.slice(2)])).toMatchObject({
    verdict: "same",
    flags: [expect.stringContaining("may not run them")],
  });
});
