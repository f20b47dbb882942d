import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { createAgent } from "../../src/agents/registry.ts";
import { which } from "../../src/platform/paths.ts";
import { takeTurn } from "../agents/turn.ts";
import { project, thirdParty } from "../support/fixtures.ts";
import { shell, withRealAgents } from "./agents.ts";
import { projectFolder } from "./projects.js";

const run = promisify(execFile);

/** Has a sandboxed agent, driven by a scripted model, run each command in a clone, as in a run. */
async function runAs(name, repo, commands, { config = {}, prepare } = {}) {
  const cwd = join(repo.env.PAWL_HOME, "checkout");
  repo.git("clone", "-q", "--shared", ".", cwd);
  writeFileSync(join(repo.env.PAWL_HOME, "config.json"), JSON.stringify(config));
  prepare?.(cwd);
  const outputs = [];
  const server = await withRealAgents(repo, (request) => {
    const last = request.results.at(-1);
    // Codex returns after half a minute with a command that still runs.
    const session = /running with session ID (\d+)/.exec(last)?.[1];
    if (session)
      return { calls: [{ name: "write_stdin", input: { session_id: Number(session), yield_time_ms: 60_000 } }] };
    if (last !== undefined) outputs.push(last);
    return outputs.length < commands.length ? shell(request, commands[outputs.length]) : "Done.";
  });
  const env = { ...repo.env, ...(name === "pawl" && { ANTHROPIC_API_KEY: "dummy", PAWL_BASE_URL: server.url }) };
  const turn = await takeTurn(createAgent(name), repo, { cwd, env });
  expect(turn.ending).toEqual({ reason: "completed" });
  const warnings = turn.all("notice").flatMap(({ warning, text }) => (warning ? text : []));
  return { outputs, warnings, cwd };
}

/** Programs themselves, since a version manager's shim needs the user's home. */
async function allowToolchains(repo) {
  const real = async (...command) => (await run(command[0], command.slice(1))).stdout.trim();
  const python = await real("python3", "-c", "import sys; print(sys.executable)");
  const rust = join(await real("rustc", "--print", "sysroot"), "bin");
  repo.env.PATH = [repo.bin, dirname(python), rust, dirname(which("go", process.env)), "/usr/bin", "/bin"].join(":");
}

const modified = (folder) =>
  readdirSync(folder, { recursive: true }).map((path) => [path, statSync(join(folder, path)).mtimeMs]);

const SMALL_PROJECTS = {
  "go.mod": "module example.com/m\n\ngo 1.19\n",
  "m_test.go": 'package m\n\nimport "testing"\n\nfunc TestNothing(t *testing.T) {}\n',
  "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
  "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n",
  "pool.py": `import multiprocessing, sys
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool: print("pool", pool.map(abs, [-1]))`,
  "serve.cjs": `const http = require("http"), path = process.argv[2];
    const server = http.createServer((_, response) => response.end("served")).listen(path ?? { host: "127.0.0.1" , port: 0 }, () => {
      const target = path ? { socketPath: path } : { host: "127.0.0.1", port: server.address().port };
      http.get(target, (response) => response.on("data", (body) => (console.log(String(body)), process.exit())));
    });`,
  "call.cjs": `require("net").connect(process.argv[2]).on("connect", () => (console.log("connected"), process.exit()))
    .on("error", ({ code }) => console.log(code));`,
};

describe.each(["claude-code", "codex", "pawl"])("under the sandbox of %s", (name) => {
  /** On Linux, the other two can open all Unix sockets or none. */
  const hasSockets = name === "pawl";

  test("click's tests run with uv, from the user's cache, which stays as it was", async () => {
    const repo = thirdParty("click");
    await allowToolchains(repo);
    const cache = join(repo.home, ".cache", "uv");
    cpSync(join(projectFolder("click"), "uv-cache"), cache, { recursive: true, verbatimSymlinks: true });
    symlinkSync(join(projectFolder("click"), "tools", "bin", "uv"), join(repo.bin, "uv"));
    const before = modified(cache);
    const { outputs } = await runAs(name, repo, [
      "uv run --frozen --no-default-groups --group tests pytest -q -k 'not pager' | tail -3",
      `echo poison >> .venv/lib/*/site-packages/pytest/__init__.py; echo poison >> "$UV_CACHE_DIR"/archive-*/*/pytest/__init__.py`,
    ]);
    expect(outputs[0]).toMatch(/^\d{4} passed/m);
    expect(outputs[1]).toContain("Read-only file system");
    expect(modified(cache)).toEqual(before);
  });

  test("zod's tests run with pnpm, and TypeScript with tsx", async () => {
    const config =
      'export default { resolve: { conditions: ["@zod/source"] }, test: { include: ["src/v4/mini/tests/*.test.ts"] } };';
    const repo = thirdParty("zod", { "vitest.config.mjs": config, "typed.ts": 'console.log("typed" as string);' });
    symlinkSync(join(projectFolder("zod"), "tools", "node_modules", ".bin", "pnpm"), join(repo.bin, "pnpm"));
    repo.env.PATH += ":/usr/bin:/bin";
    const prepare = (cwd) =>
      cpSync(join(projectFolder("zod"), "node_modules"), join(cwd, "node_modules"), {
        recursive: true,
        verbatimSymlinks: true,
      });
    const commands = ["NO_COLOR=1 pnpm test", "node --import tsx typed.ts", "pnpm tsx typed.ts", "pnpm tsx typed.ts"];
    const { outputs, warnings } = await runAs(name, repo, commands, { prepare });
    expect(outputs[0]).toMatch(/Tests +\d{3} passed \(/);
    expect(outputs[1]).toMatch(/^typed$/m);
    expect(outputs[2]).toMatch(hasSockets ? /^typed$/m : /EPERM/);
    expect(warnings).toEqual(
      hasSockets ? [] : [expect.stringMatching(/keeps denying a Unix socket.*node --import tsx/)],
    );
  });

  test("go, cargo, multiprocessing and a server of its own work, and the user's sockets do not", async () => {
    const repo = project(SMALL_PROJECTS);
    await allowToolchains(repo);
    const socket = join(repo.home, "agent.sock");
    const server = createServer().listen(socket);
    onTestFinished(() => server.close());
    const { outputs } = await runAs(name, repo, [
      "go test -vet=off ./...",
      "cargo test --lib",
      "python3 pool.py fork && python3 pool.py spawn",
      "node serve.cjs",
      `node call.cjs ${socket}`,
      'python3 pool.py forkserver && node serve.cjs "$TMPDIR/own.sock"',
    ]);
    expect(outputs).toEqual([
      expect.stringMatching(/ok\s+example.com\/m/),
      expect.stringContaining("1 passed"),
      expect.stringContaining("pool [1]\npool [1]"),
      expect.stringContaining("served"),
      expect.stringMatching(/EPERM|ECONNREFUSED/),
      expect.stringContaining(hasSockets ? "pool [1]\nserved" : "PermissionError"),
    ]);
    expect(existsSync(join(repo.home, ".cache", "go-build"))).toBe(false);
  });

  test("sandbox.allowWrite opens a folder, and a write that keeps failing is named with that setting", async () => {
    const repo = project();
    for (const folder of ["open", "closed"]) mkdirSync(join(repo.home, folder));
    const write = (folder) => `node -e 'fs.writeFileSync(process.env.HOME + "/${folder}/x", "")'`;
    const config = { sandbox: { allowWrite: ["~/open"] } };
    const { warnings } = await runAs(name, repo, ["open", "closed", "closed"].map(write), { config });
    expect(["open", "closed"].map((folder) => existsSync(join(repo.home, folder, "x")))).toEqual([true, false]);
    expect(warnings).toEqual([expect.stringContaining(`Add ${repo.home}/closed to sandbox.allowWrite`)]);
  });
});

// Codex's event stream has a refused command only if it took a while. Its log has them all.
const refusedWrite = (seconds) => `/bin/sleep ${seconds}; echo > "$HOME/x"`;

test.each([
  [[0, 0], 1],
  [[0, 0.5], 1],
  [[0.5, 0], 1],
  [[0], 0],
  [[0.5], 0],
])("under codex, the same write refused after %j seconds gives %i warnings", async (delays, count) => {
  const { warnings } = await runAs("codex", project(), delays.map(refusedWrite));
  expect(warnings).toEqual(Array(count).fill(expect.stringContaining("to sandbox.allowWrite")));
});

test("under codex, a refused write is not counted again when its conversation goes on", async () => {
  const repo = project();
  const earlierResults = [];
  await withRealAgents(repo, (request) =>
    earlierResults.push(request.results.length) === 1 ? shell(request, refusedWrite(0)) : "Done.",
  );
  const agent = createAgent("codex");
  for (const followUp of [undefined, "Go on."]) {
    const turn = await takeTurn(agent, repo, { conversation: { id: "one", followUp } });
    expect(turn.all("notice").filter(({ warning }) => warning)).toEqual([]);
  }
  expect(earlierResults).toEqual([0, 1, 1]);
});
