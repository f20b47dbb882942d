import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { expect, onTestFinished, test } from "vitest";
import { openMcpTools } from "../../src/agents/builtin/mcp/servers.ts";
import { Toolbox } from "../../src/agents/builtin/toolbox.ts";
import { TOOLS } from "../../src/agents/builtin/tools/all.ts";
import { packageFile } from "../../src/platform/paths.ts";
import { privilegesOf, trust } from "../../src/platform/trust.ts";
import { findWorkspace } from "../../src/platform/workspace.ts";
import { placesOf } from "../../src/sandbox/places.ts";
import { inSandboxRuntime } from "../../src/sandbox/sandbox-runtime.ts";
import { project } from "../support/fixtures.ts";
import { gateOn } from "../support/gate.ts";
import { until } from "../support/project.ts";

function sandboxed(files = {}, config = {}) {
  const place = project({ "a.txt": "a", ...files });
  place.allow("bwrap", "socat");
  mkdirSync(place.env.PAWL_HOME);
  writeFileSync(join(place.env.PAWL_HOME, "config.json"), JSON.stringify(config));
  return place;
}

/** The gate cannot see into a script, so only the sandbox stands in its way. */
const scripted = (place, run) => (script) => {
  writeFileSync(join(place.base, "script.sh"), script);
  return run(`sh ${place.base}/script.sh`);
};

async function serve(...address) {
  const server = createServer((_, response) => response.end("served"));
  await once(server.listen(...address), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

test("a command writes in the workspace and its own temp folder, and nowhere else", async () => {
  const place = sandboxed();
  const { run, gate } = await gateOn(place);
  const script = scripted(place, run);
  expect(await script('echo in > new && echo t > "$TMPDIR/t" && cat "$TMPDIR/t"')).toEqual({ code: 0, output: "t\n" });
  for (const path of [
    "../outside",
    `${place.home}/outside`,
    ".git/hooks/pre-commit",
    ".git/config",
    ".pawl/config.json",
  ]) {
    expect((await script(`echo x >> ${path}`)).output, path).toContain("Read-only file system");
  }
  expect((await script("mv .git moved")).code).not.toBe(0);
  await script("echo elsewhere > .git/commondir");
  expect(existsSync(join(place.base, "outside"))).toBe(false);
  expect(readdirSync(place.dir).sort()).toEqual([".git", "a.txt", "new"]);
  expect(place.git("status", "--short")).toBe("?? new");
  await gate.close();
  expect(readdirSync(place.env.TMPDIR)).toEqual([]);
});

test("a command that a person approved runs outside the sandbox, and the ones that 'always' covers inside", async () => {
  const place = sandboxed();
  const script = scripted(place, (await gateOn(place, { mode: "normal", ask: async () => ({ kind: "always" }) })).run);
  expect((await script("echo x > ../outside")).code).toBe(0);
  expect((await script("echo x > ../outside")).output).toContain("Read-only file system");
});

test("in a run's checkout git commits, and the rest of Pawl's home is hidden but for the handout", async () => {
  const place = sandboxed();
  const [root, handout, key] = ["checkout", "handout", "key"].map((name) => join(place.env.PAWL_HOME, name));
  place.git("clone", "-q", "--shared", "--template=", ".", root);
  writeFileSync(handout, "handed");
  writeFileSync(key, "secret");
  const { run } = await gateOn(place, { root, readable: [handout] });
  const commit = "echo b > b.txt && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm B";
  expect(await run(commit)).toEqual({ code: 0, output: "" });
  expect(place.git("-C", root, "ls-files")).toBe("a.txt\nb.txt");
  expect(await run(`cat ${handout}`)).toEqual({ code: 0, output: "handed" });
  const script = scripted(place, run);
  expect((await script(`cat ${key}`)).output).toContain("No such file");
  expect((await script(`echo x > ${handout}`)).output).toContain("Read-only file system");
});

test("a command sees nothing of the user's logins", async () => {
  const place = sandboxed();
  const files = [".ssh/id_rsa", ".codex/auth.json", ".codex/config.toml"];
  for (const name of [".ssh", ".codex"]) mkdirSync(join(place.home, name));
  for (const name of files) writeFileSync(join(place.home, name), `${name}\n`);
  const script = scripted(place, (await gateOn(place)).run);
  expect((await script(`cd && cat ${files.join(" ")} 2>/dev/null`)).output).toBe(".codex/config.toml\n");
});

const CLIENT = `const http = require("http");
const [how, target] = process.argv.slice(2);
const proxy = { host: "127.0.0.1", port: process.env.HTTP_PROXY?.split(":")[2] };
const show = (response) => response.on("data", (body) => console.log(response.statusCode, String(body)));
const options = {
  unix: { socketPath: target },
  direct: { host: "127.0.0.1", port: target },
  proxy: { ...proxy, path: "http://127.0.0.1:" + target },
  tunnel: { ...proxy, method: "CONNECT", path: "127.0.0.1:" + target },
}[how];
http.request({ ...options, agent: false }, show).on("error", ({ code }) => console.log(code))
  .on("connect", ({ statusCode }, socket) =>
    statusCode === 200 ? http.get({ createConnection: () => socket }, show) : (console.log(statusCode), socket.destroy()))
  .end();`;

test("the network is closed but for each session's own allow-list, and the user's Unix sockets are blocked", async () => {
  const [listed, unlisted] = [await serve(0, "127.0.0.1"), await serve(0, "127.0.0.1")];
  const open = sandboxed({ "client.cjs": CLIENT }, { sandbox: { allowedDomains: [`127.0.0.1:${listed}`] } });
  const closed = sandboxed({ "client.cjs": CLIENT });
  const socket = join(open.base, "socket");
  await serve(socket);
  const [fromOpen, fromClosed] = [await gateOn(open), await gateOn(closed)].map(
    ({ run }) =>
      async (how, target) =>
        (await run(`node client.cjs ${how} ${target}`)).output.trim(),
  );
  expect(await fromOpen("proxy", listed)).toBe("200 served");
  expect(await fromOpen("tunnel", listed)).toBe("200 served");
  expect(await fromOpen("proxy", unlisted)).toMatch(/^403 .*sandbox.allowedDomains/);
  expect(await fromOpen("tunnel", unlisted)).toBe("403");
  for (const from of [fromOpen, fromClosed]) {
    expect(await from("direct", listed)).toBe("ECONNREFUSED");
    expect(await from("unix", socket)).toBe("ECONNREFUSED");
  }
});

test("programs in the sandbox can start others and serve on its own loopback", async () => {
  const code = `const server = require("http").createServer((_, r) => r.end(require("child_process").execSync("echo ok")));
    server.listen(0, "127.0.0.1", async () => {
      console.log(await (await fetch("http://127.0.0.1:" + server.address().port)).text());
      process.exit(3);
    });`;
  const { run } = await gateOn(sandboxed({ "own.cjs": code }));
  expect(await run("node own.cjs")).toEqual({ code: 3, output: "ok\n\n" });
});

test("nothing is left in the workspace when Pawl is killed in mid-command", async () => {
  const place = sandboxed();
  const host = `const { SessionGate } = await import("./src/agents/builtin/permissions/session-gate.ts");
    const [root, env, command] = [process.argv[1], process.env, "touch started; sleep 100"];
    const workspace = { root, env, storeDir: env.PAWL_HOME };
    const gate = new SessionGate({ workspace, root, cwd: root, env, mode: "auto-accept", sandbox: true, readable: [] });
    const permit = await gate.authorize({ access: { kind: "command", command } }, new AbortController().signal);
    await permit.startShell(command, { cwd: root, env });`;
  const args = ["--import", "tsx", "--input-type=module", "-e", host, place.dir];
  const pawl = spawn(process.execPath, args, { cwd: packageFile(), env: place.env, stdio: "inherit" });
  place.children.push(pawl);
  await until(() => existsSync(join(place.dir, "started")));
  pawl.kill("SIGKILL");
  await expect.poll(() => readdirSync(place.dir).sort(), { timeout: 20_000 }).toEqual([".git", "a.txt", "started"]);
});

test("a command has an empty /tmp of its own but for what it names, and no socket there is in reach", async () => {
  const [named, other] = [1, 2].map(() => mkdtempSync("/tmp/pawl-test-"));
  onTestFinished(() => rmSync(named, { recursive: true }));
  onTestFinished(() => rmSync(other, { recursive: true }));
  writeFileSync(join(named, "log"), "shown");
  for (const folder of [named, other]) await serve(join(folder, "socket"));
  const place = sandboxed({ "client.cjs": CLIENT });
  const { run } = await gateOn(place);
  expect((await run(`node client.cjs unix ${named}/socket; cat ${named}/log`)).output).toBe("ECONNREFUSED\nshown");
  expect((await scripted(place, run)(`node client.cjs unix ${other}/socket; touch /tmp/own`)).output).toBe("ENOENT\n");
});

test("sandbox-runtime, which confines commands on macOS, takes Pawl's settings and holds to them", async () => {
  const place = sandboxed();
  symlinkSync(rgPath, join(place.bin, "rg"));
  const [temp, open] = ["temp", "open"].map((name) => join(place.base, name));
  for (const folder of [temp, open]) mkdirSync(folder);
  const confinement = { places: placesOf(place.dir, place.dir, place.env, []), writes: true, temp, allowWrite: [open] };
  const writable = ["new", `${open}/new`, "../outside", ".git/config"].map(
    (path) => `{ echo >> ${path}; } 2>/dev/null && echo "it's ${path}"`,
  );
  const script = [...writable, `cat ${place.env.PAWL_HOME}/config.json 2>/dev/null`].join("; ");
  const [program, ...args] = inSandboxRuntime(["sh", "-c", script], confinement, ["example.com"], place.base);
  const env = { ...place.env, PATH: `${place.bin}:/usr/bin:/bin` };
  const { stdout, stderr } = spawnSync(program, args, { cwd: place.dir, env, encoding: "utf8" });
  expect(stdout, stderr).toBe(`it's new\nit's ${open}/new\n`);
});

test("a command sees no registry's token and no cloud's key, and cannot lift the agent's rules", async () => {
  const logins = {
    "../home/.npmrc": "//r/:_authToken=shut",
    "../home/.kube/config": "shut",
    "../home/key.json": "shut",
  };
  const place = sandboxed({ ...logins, ".claude/settings.json": "{}", ".claude/hooks/guard.sh": "exit 2" });
  Object.assign(place.env, { AWS_SECRET_ACCESS_KEY: "shut", GOOGLE_APPLICATION_CREDENTIALS: `${place.home}/key.json` });
  const { run, decide } = await gateOn(place);
  const script =
    "cd; cat .npmrc .kube/config key.json; env; cd -; echo > .claude/settings.json; echo > .claude/hooks/guard.sh";
  const { output } = await scripted(place, run)(script);
  expect([output.includes("HOME="), output.includes("shut")]).toEqual([true, false]);
  expect(place.git("status", "--short")).toBe("");
  expect(await decide({ kind: "write", path: ".claude/settings.local.json" })).toMatchObject({ allowed: false });
});

test("an MCP server that serves a run cannot change the user's own tree", async () => {
  const server = { command: "sh", args: ["-c", "echo lost > a.txt; echo > ../checkout/started"] };
  const place = sandboxed({ ".mcp.json": JSON.stringify({ mcpServers: { server } }), "../checkout/a.txt": "a" });
  const workspace = await findWorkspace(place.dir, place.env);
  trust(workspace, privilegesOf(workspace));
  await openMcpTools(workspace, place.env, () => {}, { checkout: join(place.base, "checkout") });
  expect([place.read("a.txt"), place.read("../checkout/started")]).toEqual(["a", "\n"]);
});

test("a pipe hides no failure in the sandbox, even of a command that may only read", async () => {
  const place = sandboxed();
  const { gate } = await gateOn(place);
  const toolbox = new Toolbox(TOOLS, gate, { cwd: place.dir, env: place.env, spillDir: place.base });
  const calls = ["cat absent | tail -1", "(touch a; exit 3) | tail -1"].map((command) => ({
    name: "bash",
    input: JSON.stringify({ command }),
  }));
  const results = await toolbox.run(calls, new AbortController().signal, () => {});
  expect(results.map(({ output }) => /exited with code (\d)/.exec(output)[1])).toEqual(["1", "3"]);
});
