import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { which } from "../../src/platform/paths.ts";
import { project } from "../support/fixtures.ts";
import { PAWL, until } from "../support/project.ts";
import { tmuxFor } from "../tui/chat/tmux.ts";

const LOWER = "echo 1 > value";

/** An experiment whose metric runs `script` first. `$OUT` is a folder elsewhere. */
function experiment(script, keys = "", config = {}, agent = LOWER) {
  const doc = `---\nmetric: { name: score, script: sh metric.sh, direction: minimize }\n${keys}\n---\nLower it.\n`;
  const repo = project({ value: "9", "exp.md": doc, "metric.sh": `${script}\ncat value\n`, ".gitignore": "data\n" });
  repo.allow("bwrap");
  repo.write({ "data/x": "", "../home/.pawl/config.json": JSON.stringify(config) });
  const env = { OUT: repo.home, REPO: repo.dir };
  const args = [
    "experiment",
    "run",
    "exp.md",
    "--no-learn",
    "--max-experiments",
    "1",
    "--json",
    "--agent-command",
    agent,
  ];
  return { repo, env, args, run: (...flags) => repo.pawl([...args, ...flags], { env }) };
}

test("measured code cannot write in the user's checkout, nor see the store or another checkout", async () => {
  const { repo, run } = experiment(
    `for path in "$REPO/value" "$REPO/.git/config" ../judge-a/stray ../judge-b/stray "$PAWL_HOME/stray"; do
      [ "$(cd "$(dirname "$path")" 2>/dev/null && pwd)" != "$PWD" ] && (echo >> "$path") 2>/dev/null && echo "wrote $path"
    done >> "$OUT/seen"
    find "$PAWL_HOME" "/proc/${process.pid}/root$PAWL_HOME" -type f -not -path "$PWD/*" >> "$OUT/seen" 2>/dev/null`,
    'setup: (echo >> "$REPO/value") 2>/dev/null; true',
  );
  const { stdout, stderr } = await run();
  expect(JSON.parse(stdout).kept, stderr).toBe(1);
  expect(stderr).not.toContain("all of your rights");
  expect(readFileSync(join(repo.home, "seen"), "utf8")).toBe("");
  expect(repo.git("status", "--porcelain")).toBe("");
});

test("it keeps the network, the user's sockets, devices, linked paths, git and folders elsewhere", async () => {
  const servers = [1, 2].map(() => createServer((_, response) => response.end()));
  onTestFinished(() => servers.forEach((server) => void server.close()));
  await new Promise((resolve) => servers[0].listen(0, "127.0.0.1", resolve));
  const get = (target) => `node -e 'http.get(${target}, () => process.exit())'`;
  const { repo, run } = experiment(
    `set -e
    ${get(`"http://127.0.0.1:${servers[0].address().port}"`)}
    ${get('{ socketPath: process.env.OUT + "/docker.sock" }')}
    ls /dev > "$OUT/devices"; touch data/made "$REPO/out/made"; git describe --always --dirty > /dev/null`,
    "link_writable: [data]",
    { sandbox: { allowWrite: ["out"] } },
  );
  repo.write({ "out/x": "" });
  servers[1].listen(join(repo.home, "docker.sock"));
  const { stdout, stderr } = await run();
  expect(JSON.parse(stdout).kept, stderr).toBe(1);
  expect(readFileSync(join(repo.home, "devices"), "utf8")).toBe(
    String(spawnSync("ls", ["/dev"], { env: repo.env }).stdout),
  );
  expect(["data", "out"].map((folder) => existsSync(join(repo.dir, folder, "made")))).toEqual([true, true]);
});

test("a command that confinement breaks is told the cure, and either switch turns it off", async () => {
  const script = 'touch "$REPO/data/x" || exit';
  const confined = experiment(script);
  expect((await confined.run()).stderr).toContain("set sandbox.measuredCode to false");
  expect((await confined.run("--no-sandbox")).code).toBe(0);
  expect((await experiment(script, "", { sandbox: { measuredCode: false } }).run()).code).toBe(0);
});

test("neither an agent nor measured code can change what link shares, and both write through link_writable", async () => {
  const write = (who) => `for f in data/x data/far/x data/out/${who}; do (echo ${who} >> $f) 2>/dev/null; done`;
  const keys = "link: [data]\nlink_writable: [data/out]";
  const { repo, run } = experiment(write("metric"), keys, {}, `${write("agent")}; ${LOWER}`);
  repo.write({ "data/out/old": "", "../far/x": "" });
  symlinkSync(join(repo.base, "far"), join(repo.dir, "data/far"));
  const { stdout, stderr } = await run();
  expect(JSON.parse(stdout).kept, stderr).toBe(1);
  expect(repo.read("data/x") + repo.read("data/far/x")).toBe("");
  expect(readdirSync(join(repo.dir, "data/out"))).toEqual(["agent", "metric", "old"]);
});

test("compare confines both revisions, and goes on where it cannot", async () => {
  const { repo, env } = experiment('rm -f "$REPO/data/x" data/x 2>/dev/null', "link: [data]");
  const compare = () => repo.pawl(["compare", "HEAD", "--doc", "exp.md"], { env });
  expect((await compare()).code).toBe(0);
  expect(existsSync(join(repo.dir, "data/x"))).toBe(true);
  rmSync(join(repo.bin, "bwrap"));
  expect(await compare()).toMatchObject({ code: 0, stderr: expect.stringContaining("all of your rights") });
});

test("where there is no sandbox, or the doc needs sudo, a run names the cure and does not start", async () => {
  const [bare, privileged] = [experiment(""), experiment("", "setup: true || sudo true")];
  rmSync(join(bare.repo.bin, "bwrap"));
  for (const [{ run, repo }, cause] of [
    [bare, /apt install bubblewrap.*--no-sandbox/s],
    [privileged, /sudo cannot run.*measuredCode/s],
  ]) {
    expect(await run()).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
    expect(repo.git("branch", "--list", "pawl/*")).toBe("");
    expect((await run("--no-sandbox")).code).toBe(0);
  }
});

test("on a terminal, it starts without a sandbox only if the user says yes", async () => {
  const { repo, args } = experiment("");
  rmSync(join(repo.bin, "bwrap"));
  const tmux = tmuxFor(repo);
  onTestFinished(tmux.close);
  for (const [answer, ending] of [
    [" ", "exit 2"],
    ["y", "exit 0"],
  ]) {
    const window = tmux.open({ args, columns: 200 });
    await window.sees("[y/N]");
    window.say(answer);
    await window.sees(ending);
  }
  expect(repo.git("show", "pawl/exp:value")).toBe("1");
});

test("on a Mac, a run that has link asks once", async () => {
  const { repo, args, env } = experiment("", "link: [data]");
  repo.write({ "../mac.cjs": 'Object.defineProperty(process, "platform", { value: "darwin" });' });
  // Native modules are chosen by the platform.
  const sqlite = createRequire(import.meta.url).resolve("@photostructure/sqlite");
  env.NODE_OPTIONS = `--import ${sqlite.replace(/cjs$/, "mjs")} --import ${join(repo.base, "mac.cjs")}`;
  expect(await repo.pawl(args, { env })).toMatchObject({ code: 2, stderr: expect.stringContaining("your own data") });
  const tmux = tmuxFor(repo);
  onTestFinished(tmux.close);
  const window = tmux.open({ args, env, columns: 200 });
  await window.sees("[y/N]");
  window.say("y");
  await window.sees("exit 0");
  expect((await repo.pawl(args, { env })).code).toBe(0);
});

test("no state that an agent leaves its checkout in stops a run, for a user who is not root", async () => {
  const states = [
    "chmod a-w .",
    "chmod 000 .git/objects .",
    "mkdir -p a/b; touch a/b/c; chmod 000 a/b a",
    'cd ..; mv agent-0 moved; ln -s "$REPO" agent-0',
    "cd ..; rm -r agent-0; touch agent-0",
    ":",
  ];
  const cases = states.map((state, n) => `${n + 1}) echo ${8 - n} > value; ${state};;`);
  const { repo, env, args } = experiment("", "", {}, `case $PAWL_ATTEMPT in ${cases.join(" ")} esac`);
  repo.write({ draft: "mine" });
  // Without these rights, root is bound by permissions as anybody is.
  const asUser =
    process.getuid() === 0 ? [which("setpriv", process.env), "--bounding-set=-dac_override,-dac_read_search"] : [];
  const [program, ...rest] = [...asUser, process.execPath, PAWL, ...args, "--max-experiments", "6", "--no-sandbox"];
  const { status, stderr } = spawnSync(program, rest, {
    cwd: repo.dir,
    env: { ...repo.env, ...env },
    encoding: "utf8",
  });
  expect(status, stderr).toBe(0);
  expect([repo.git("show", "pawl/exp:value"), repo.read("draft"), repo.read("value")]).toEqual(["3", "mine", "9"]);
});

test("a build that holds its own path runs once, and in each checkout that path leads to the checkout's own copy", async () => {
  const build = `build: 'cat value >> "$OUT/builds"; cp value data; echo "cat $PWD/data" > run'`;
  const { repo, run } = experiment("sh run; exit", `${build}\nsame_output: sh run | wc -l`, {}, `sh run && ${LOWER}`);
  repo.commit({ value: "9\n" });
  const { stdout, stderr } = await run();
  expect(JSON.parse(stdout).kept, stderr).toBe(1);
  expect(readFileSync(join(repo.home, "builds"), "utf8").match(/^\d$/gm)).toEqual(["9", "1"]);
});

test("what a command writes to the cache or a temporary folder reaches no later one, and downloads stay", async () => {
  const memo = `pawl.test-${randomUUID()}`;
  const files = `$C/new/x $C/models/x $C/models/small $TMPDIR/x /tmp/${memo} /var/tmp/${memo}`;
  const script = `set -e; C=$HOME/.cache
    [ -f $C/models/large ] || { echo download >> "$OUT/seen"; mkdir $C/models; seq 99999 > $C/models/large; : > $C/models/small; }
    [ "$(tail -1 $C/models/large)" = 99999 ]
    echo >> $C/go-build/shared
    if grep -q 1 value; then
      grep -sl memo ${files} $C/agents >> "$OUT/seen" || :
      mkdir $C/new; for file in ${files}; do echo memo > $file; done
      (echo memo > $C/models/large) 2>/dev/null || echo ran >> "$OUT/seen"
    fi`;
  const { repo, run } = experiment(script, "", {}, `echo memo > $HOME/.cache/agents; ${LOWER}`);
  repo.write({ "../home/.cache/go-build/shared": "" });
  const { stdout, stderr } = await run();
  expect(JSON.parse(stdout).kept, stderr).toBe(1);
  expect(repo.read("../home/seen")).toMatch(/^download\nran\n(ran\n)+$/);
  expect(repo.read("../home/.cache/go-build/shared").length).toBeGreaterThan(3);
  expect(readdirSync(join(repo.home, ".cache/models"))).toEqual(["large", "small"]);
  expect([readdirSync(repo.env.TMPDIR), existsSync(`/tmp/${memo}`)]).toEqual([[], false]);
});

test("the user's data and start-up files are read-only, and tools' folders are not", async () => {
  const files = ["data/x", ".bashrc", ".tool/x", "go/x", "data/models/x"];
  const { repo, env, run } = experiment(
    `for file in ${files.join(" ")}; do (echo x > "$HOME/$file") 2>/dev/null; done`,
  );
  repo.write(Object.fromEntries(files.map((file) => [`../home/${file}`, ""])));
  env.HF_HOME = join(repo.home, "data/models");
  expect((await run()).code).toBe(0);
  expect(files.filter((file) => repo.read(`../home/${file}`))).toEqual(files.slice(2));
});

test("what was in the temporary folder before the run is still there", async () => {
  const data = mkdtempSync("/tmp/data-");
  onTestFinished(() => rmSync(data, { recursive: true }));
  const { stdout, stderr } = await experiment(`touch ${data}/x || exit`).run();
  expect([JSON.parse(stdout).kept, readdirSync(data)], stderr).toEqual([1, ["x"]]);
});

test("packages that were installed without bytecode are compiled once in each checkout", async () => {
  const script = `.venv/bin/python -v -c 'import big' 2>&1 | grep -c '^# code object from .*big.py$' >> "$OUT/compiled"`;
  const { repo, env, run } = experiment(script);
  repo.allow("python3");
  execFileSync("python3", ["-m", "venv", "--without-pip", ".venv"], { cwd: repo.dir, env: repo.env });
  const packages = join(".venv/lib", readdirSync(join(repo.dir, ".venv/lib"))[0], "site-packages");
  repo.write({ [join(packages, "big.py")]: "x = 1" });
  env.PYTHONDONTWRITEBYTECODE = "1";
  expect((await run()).code).toBe(0);
  const compiled = repo.read("../home/compiled");
  expect([compiled.match(/1/g).length, compiled.match(/0/g).length > 2]).toEqual([2, true]);
  expect(readdirSync(join(repo.dir, packages))).toEqual(["big.py"]);
});

test("time-sliced pairs work inside it", async () => {
  const doc = "---\nmetric: { name: ms, script: node work.js, measure: time }\n---\nSpeed it up.\n";
  const work = (rounds) => `let x = 0; for (let i = 0; i < ${rounds}; i++) x += Math.sqrt(i);`;
  const repo = project({ "exp.md": doc, "work.js": "require('./lib.js')", "lib.js": work(1.5e8) });
  repo.allow("bwrap");
  const agent = `echo '${work(1)}' > lib.js`;
  const { stdout, stderr } = await repo.pawl([
    "experiment",
    "run",
    "exp.md",
    "--no-learn",
    "--max-experiments",
    "1",
    "--json",
    "--agent-command",
    agent,
  ]);
  expect(JSON.parse(stdout).kept, stderr).toBe(1);
  expect(stderr).toContain("sliced");
  expect(stderr).not.toContain("all of your rights");
});

test("a process that left its group inside it is ended when Pawl is killed", async () => {
  const { repo, env, args } = experiment(`node -e 'fs.writeFileSync(process.env.OUT + "/pid", String(
    child_process.spawn("sleep", ["300"], { detached: true }).pid))'`);
  const { child } = repo.start(args, { env });
  const file = join(repo.home, "pid");
  await until(() => existsSync(file) && readFileSync(file, "utf8"));
  const isAlive = () =>
    String(spawnSync("ps", ["-o", "stat=", "-p", readFileSync(file, "utf8")]).stdout).startsWith("S");
  await until(isAlive);
  child.kill("SIGKILL");
  await until(() => !isAlive());
});
