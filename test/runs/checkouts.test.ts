import { chmodSync, existsSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { inTurn, journalOf, RAISE, runArgs, scoredFiles } from "../support/scored.ts";

const statuses = async (repo) => (await journalOf(repo)).map((row) => row.status);
const filesOn = (repo, ref) => repo.git("log", "--format=", "--name-only", `main..${ref}`).split("\n").filter(Boolean);

test("the user's files, index, hooks and refs stay as they were, from a subfolder of an awkward path", async () => {
  const repo = project({ ...scoredFiles(), "src/a.txt": "a\n" }, { folder: `l'été "2" $x` });
  repo.write({
    "note.md": "mine\n",
    "src/a.txt": "edited\n",
    ".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n",
  });
  chmodSync(join(repo.dir, ".git/hooks/reference-transaction"), 0o755);
  const before = repo.git("status", "--porcelain");

  const agent = inTurn(`${RAISE}; git branch -D main; git tag mine`, "echo -5 > score.txt; rm -rf src .git");
  const { code, stderr } = await repo.pawl(runArgs(agent, 2), { cwd: join(repo.dir, "src") });
  expect(code).toBe(0);
  expect(stderr).toMatch(/leaves out 2 uncommitted files: src\/a.txt, note.md/);
  expect(await statuses(repo)).toEqual(["kept", "discarded"]);
  expect([repo.read("note.md"), repo.read("src/a.txt"), repo.read("score.txt")]).toEqual(["mine\n", "edited\n", "0\n"]);
  expect(repo.git("status", "--porcelain")).toBe(before);
  expect(repo.git("for-each-ref", "--format=%(refname)").split("\n")).toEqual([
    "refs/heads/main",
    "refs/heads/pawl/up",
    "refs/pawl/up/1",
    "refs/pawl/up/2",
  ]);
});

test("the snapshot is what the agent left, whatever it did to git", async () => {
  const repo = project(scoredFiles());
  const ran = join(repo.base, "ran");
  const agent = inTurn(
    `${RAISE}; git commit -qam One; echo b > b.txt; git add .; git commit -qm Two`,
    `git switch -qc elsewhere; ${RAISE}; git commit -qam Three; echo c > c.txt`,
    `git checkout -q --orphan new; ${RAISE}; git commit -qam Unrelated`,
    `git update-index --assume-unchanged metric.sh; echo "echo 99" > metric.sh`,
    `git config filter.x.clean "touch ${ran}"; echo "* filter=x" > .git/info/attributes; ${RAISE}`,
    `${RAISE}; git init -q src/empty; git init -q src/full; git -C src/full -c user.name=a -c user.email=a@b commit -qm x --allow-empty`,
    "git commit -q --allow-empty -m Nothing",
  );
  const { stderr } = await repo.pawl(runArgs(agent, 7));
  expect(await statuses(repo)).toEqual(["kept", "kept", "kept", "rejected", "kept", "kept", "unchanged"]);
  expect(repo.git("log", "--reverse", "--format=%s", "main..refs/pawl/up/3").split("\n")).toEqual([
    "One",
    "Two",
    "Three",
    "Attempt 2",
    "Attempt 3",
  ]);
  expect(existsSync(ran)).toBe(false);
  expect(stderr).toMatch(/src\/empty is a git repository of its own/);
  expect(repo.git("ls-tree", "-r", "pawl/up")).not.toContain("src/");
});

test("copies and links reach every checkout and no commit; what the agent leaves ignored reaches no metric", async () => {
  const metric =
    "test -f .env && test -f node_modules/a/index.js && test -f data/big && { cat cache 2>/dev/null || cat score.txt; }";
  const repo = project({ ...scoredFiles("link: [data]", metric), ".gitignore": "cache\nnode_modules\n.env\n" });
  repo.write({
    ".env": "KEY=secret\n",
    "node_modules/a/index.js": "",
    "data/big": "",
    ".git/info/exclude": "mine.txt\n",
  });
  symlinkSync("a", join(repo.dir, "node_modules/b"));
  const agent = inTurn(
    `${RAISE}; git add -f .env data; git commit -qam Leak; git rm -q --cached .env; git commit -qm Hide`,
    `test "$(readlink node_modules/b)" = a && ${RAISE}; echo '!.env' > .gitignore; echo cache >> .gitignore; echo x > mine.txt; rm -r node_modules`,
    "test -d node_modules && echo 99 > cache && echo x > more.txt",
  );
  await repo.pawl(runArgs(agent, 3));
  expect(await statuses(repo)).toEqual(["kept", "kept", "discarded"]);
  expect(filesOn(repo, "refs/pawl/up/3").sort()).toEqual([".gitignore", "more.txt", "score.txt", "score.txt"]);
  expect(readlinkSync(join(repo.dir, "node_modules/b"))).toBe("a");
});

test("setup runs once per checkout and again when a lockfile changes; a failed build fails only its attempt", async () => {
  const doc =
    'setup: cat src/yarn.lock >> "$COUNT"; mkdir -p deps; touch deps/ready\nbuild: test -f deps/ready && ! test -f broken.txt && cp score.txt built';
  const repo = project({ ...scoredFiles(doc, "cat built"), "src/yarn.lock": "1\n" });
  const env = { COUNT: join(repo.dir, "count") };
  await repo.json(runArgs(inTurn(RAISE, "touch broken.txt"), 2), { env });
  expect(repo.read("count")).toBe("1\n1\n1\n");
  await repo.json(runArgs("echo 2 > src/yarn.lock"), { env });
  expect(repo.read("count")).toMatch(/^1\n1\n1\n2\n/);
  expect(await statuses(repo)).toEqual(["kept", "failed", "discarded"]);
  expect(filesOn(repo, "pawl/up")).toEqual(["score.txt"]);
});

test("a run works in a linked worktree of a shallow clone with a submodule", async () => {
  const library = project({ value: "10\n" });
  const origin = project(scoredFiles("", "echo $(($(cat score.txt) + $(cat lib/value)))"));
  const local = ["-c", "protocol.file.allow=always"];
  origin.git(...local, "submodule", "add", library.dir, "lib");
  origin.commit();
  const repo = project({}, { git: false });
  repo.git("clone", "-q", "--depth=1", `file://${origin.dir}`, ".");
  const cwd = join(repo.base, "linked");
  repo.git("worktree", "add", "-q", cwd);
  repo.git("-C", cwd, ...local, "submodule", "update", "--init");

  const { stderr } = await repo.pawl(
    runArgs(`git log >/dev/null && ${RAISE} && git commit -qam Up; echo 500 > lib/value`),
    { cwd },
  );
  expect(stderr).toContain("Changes inside the submodule lib are left out");
  expect(await journalOf(repo)).toMatchObject([{ status: "kept", scores: { score: 11 } }]);
  expect(repo.git("log", "-1", "--format=%s", "pawl/up")).toBe("Up");
});

test("files that git refuses and read-only folders cost neither the rest of the attempt nor the next one", async () => {
  const repo = project(scoredFiles());
  const litter = "echo 1 > git~1; mkdir -p src/locked; echo 1 > src/locked/a; chmod 555 src/locked";
  const agent = inTurn(`echo -1 > score.txt; ${litter}`, `test ! -e git~1 && test ! -e src && ${RAISE}`);
  const { stderr } = await repo.pawl(runArgs(agent, 2));
  expect(stderr).toContain("git refuses them: git~1");
  expect(await statuses(repo)).toEqual(["discarded", "kept"]);
  expect(filesOn(repo, "refs/pawl/up/1")).toEqual(["score.txt", "src/locked/a"]);
});
