import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { freshVerdicts, verdictsOf } from "../support/fresh-clone.ts";
import { inTurn, journalOf, RAISE, runArgs, scoredFiles } from "../support/scored.ts";

const statuses = async (repo) => (await journalOf(repo)).map(({ status }) => status);
const seenBy = (repo) => join(repo.base, "seen");

// The build never deletes, and also leaves a copy inside what set-up made. The check needs each file that `needs` names.
const SETUP = "mkdir -p deps/cache";
const BUILD = "mkdir -p dist && for f in src/*; do cp $f dist/; cp $f deps/cache/; done";
const CHECK = "for f in $(cat src/needs); do test -f dist/$f || test -f deps/cache/$f || exit 1; done; echo 1";
const SCORE = "cat dist/* deps/cache/* | wc -c";

const name = fc.constantFrom("a", "b", "c", "d");
const edit = fc.oneof(
  fc.tuple(name, fc.nat(30)).map(([file, size]) => `seq ${size} > src/${file}`),
  name.map((file) => `rm -f src/${file}`),
  name.map((file) => `echo /src/${file} >> .gitignore`),
  name.map((file) => `echo ${file} > src/needs`),
  fc.constant("printf 'dist\\ndeps\\n' > .gitignore"),
);

test.for([1, 2])(
  "whatever attempts add, delete and ignore, each verdict is a fresh clone's (seed %i)",
  async (seed) => {
    const attempts = fc.sample(fc.array(edit, { minLength: 1, maxLength: 3 }), { seed, numRuns: 12 });
    const repo = project({
      ".gitignore": "dist\ndeps\n",
      ...{ "src/a": "a".repeat(90), "src/b": "b".repeat(90), "src/c": "c".repeat(90), "src/needs": "a b\n" },
      ".pawl/experiments/small.md": `---\nsetup: ${SETUP}\nbuild: '${BUILD}'\nmetric:
  - { name: check, script: '${CHECK}', direction: stable }
  - { name: bytes, script: '${SCORE}', direction: minimize }\nedit: [src, .gitignore]\n---\nShrink it.`,
    });
    await repo.json(runArgs(inTurn(...attempts.map((edits) => edits.join("; "))), attempts.length, "--no-learn"));
    const rows = await journalOf(repo);
    expect(verdictsOf(rows, "bytes")).toEqual(freshVerdicts(repo, rows, [SETUP, BUILD, CHECK, SCORE].join("\n")));
    expect(rows.map(({ status }) => status)).toEqual(expect.arrayContaining(["kept", "failed", "discarded"]));
  },
);

test("a new file that git ignores, and a turn that was cut short, are told to the user and the next agent", async () => {
  const repo = project({ ...scoredFiles(), ".gitignore": "lib\ntarget\n*.log\n" });
  const agent = inTurn(
    `${RAISE}; mkdir lib target; touch lib/new.js target/CACHEDIR.TAG run.log; exit 3`,
    `{ cat; echo "there: $(ls | xargs)"; } > ${seenBy(repo)}`,
  );
  const { stderr } = await repo.pawl(runArgs(agent, 2));
  const [first] = await journalOf(repo);
  expect(first).toMatchObject({ status: "kept", reason: expect.stringMatching(/^the turn was cut short.*code 3/) });
  for (const text of [stderr, first.flags.join(), readFileSync(seenBy(repo), "utf8")])
    expect(text).toContain("Git ignores lib, which the agent made");
  expect(readFileSync(seenBy(repo), "utf8")).toMatch(/cut short.*there: metric.sh score.txt target\n$/s);
});

test("what a command writes into a copy, or an earlier set-up installed, reaches no later commit", async () => {
  const metric = `cat node_modules/state installed/*; cat score.txt > node_modules/state; touch node_modules/new$(cat score.txt)
    test $(ls node_modules | wc -l) = 2 && test -f installed/needed && cat score.txt`;
  const setup = "setup: mkdir -p installed; for p in $(cat requirements.txt); do touch installed/$p; done";
  const repo = project({
    ...scoredFiles(setup, metric),
    "requirements.txt": "needed\n",
    ".gitignore": "node_modules\ninstalled\n",
  });
  repo.write({ "node_modules/state": "new\n" });
  const check = `grep -qx -e new -e "$(cat score.txt)" node_modules/state || exit 1\n`;
  repo.commit({ "metric.sh": check + repo.read("metric.sh") });
  await repo.json(runArgs(inTurn(RAISE, `${RAISE}; echo other > requirements.txt`, RAISE), 3));
  expect(await statuses(repo)).toEqual(["kept", "failed", "kept"]);
});

test("links and search paths that lead to the user's tree lead to the checkout", async () => {
  const metric = `a=$(node -p 'require("linked") + require("shimmed") + require("onpath")'); echo $((a + $(cat absolute) + $(tool)))`;
  const files = Object.fromEntries(
    ["src/linked/index.js", "src/shimmed/index.js", "src/path/onpath.js"].map((path) => [path, "module.exports = 0"]),
  );
  const repo = project({ ...scoredFiles("link: [node_modules]", metric), ...files, ".gitignore": "node_modules\n" });
  const at = (path) => join(repo.dir, path);
  symlinkSync(at("score.txt"), at("absolute"));
  repo.commit();
  mkdirSync(at("node_modules/.bin"), { recursive: true });
  symlinkSync(at("src/linked"), at("node_modules/linked"));
  symlinkSync(at("src/shimmed"), join(repo.base, "global"));
  symlinkSync("../../global", at("node_modules/shimmed"));
  writeFileSync(at("node_modules/.bin/tool"), `#!/bin/sh\ncat ${at("score.txt")}\n`, { mode: 0o755 });

  const env = { NODE_PATH: at("src/path"), PATH: `${at("node_modules/.bin")}:${repo.env.PATH}` };
  const agent =
    "echo 1 > absolute; sed -i s/0/10/ src/linked/*; sed -i s/0/100/ src/shimmed/*; sed -i s/0/1000/ src/path/*";
  const { stderr } = await repo.pawl(runArgs(agent), { env });
  expect(stderr).toContain("node_modules is copied, not linked");
  expect(await journalOf(repo)).toMatchObject([{ status: "kept", scores: { score: 1112 } }]);
  expect(repo.git("diff", "--name-only", "main", "pawl/up", "--", "absolute")).toBe("");
  expect(repo.git("status", "--porcelain")).toBe("");
});

test("a command that does not run the checkout's code is named at the start, and a set-up that copies it runs each time", async () => {
  const lost = project(scoredFiles("", 'cat "$ELSEWHERE"'));
  const { stderr } = await lost.pawl(runArgs(RAISE, 0), { env: { ELSEWHERE: join(lost.dir, "score.txt") } });
  expect(stderr).toContain("the result of metric score stays the same");

  const installed = project(scoredFiles("setup: mkdir -p site; cp *.txt site/", "cat site/score.txt"));
  const run = await installed.pawl(runArgs(RAISE, 2));
  expect(run.stderr).toContain("Set-up runs again for every commit");
  expect(run.stderr).not.toContain("destroyed");
  await installed.json(runArgs(RAISE, 2));
  expect(await statuses(installed)).toEqual(["kept", "kept", "kept", "kept"]);
});

test("a build that starts to fail behind a pipe fails its attempt, and one that always did is left alone", async () => {
  const repo = project(scoredFiles("build: false | cat; test ! -f broken.txt | tail"));
  await repo.json(runArgs(inTurn(`${RAISE}; touch broken.txt`, RAISE), 2));
  expect(await journalOf(repo)).toMatchObject([
    { status: "failed", reason: expect.stringContaining("`test ! -f broken.txt` exited with code 1") },
    { status: "kept" },
  ]);
});

test("in a loop, a flaky check costs no change and excuses no breakage, and a pipe hides no failure", async () => {
  // It fails by itself on its first run, and on its first run with the file `good`.
  const check = `for mark in start $(ls | grep good); do test -e "$MARKS/$mark" || { touch "$MARKS/$mark"; exit 1; }; done
    node -e 'require("./app.js")' && seq 3000 && { test ! -f bad || echo "FAILED the middle"; } && seq 3000 && test ! -f bad`;
  const repo = project({ "prompt.md": "Go on.", "check.sh": check, "app.js": "" });
  const agent = inTurn("touch bad", `cat > ${seenBy(repo)}; touch good`, "touch ready");
  const flags = ["--check", "sh check.sh | cat", "--until", "test -f ready | tail"];
  const summary = await repo.json(["loop", "run", "--agent-command", agent, ...flags], {
    env: { MARKS: repo.env.TMPDIR },
  });

  expect(summary).toMatchObject({ stop: "done", attempts: 3 });
  expect(await repo.json(["loop", "journal"])).toMatchObject([
    { status: "discarded" },
    { status: "kept", flags: [expect.stringContaining("flaky")] },
    { status: "kept", flags: [] },
  ]);
  expect(readFileSync(seenBy(repo), "utf8")).toContain("FAILED the middle");
});

test("a loop sets aside a change that breaks its set-up, from which no later agent could start", async () => {
  const repo = project({ "prompt.md": "Go on." });
  const flags = ["--setup", "test ! -f requirements.txt", "--until", "test -f ready"];
  await repo.json(["loop", "run", "--agent-command", inTurn("touch requirements.txt", "touch ready"), ...flags]);
  expect(await repo.json(["loop", "journal"])).toMatchObject([
    { status: "discarded", reason: expect.stringContaining("it broke the set-up") },
    { status: "kept" },
  ]);
});
