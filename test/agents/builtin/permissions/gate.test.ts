import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { project } from "../../../support/fixtures.ts";
import { gateOn } from "../../../support/gate.ts";

const folder = (files = {}) => project(files, { git: false });
const command = (command) => ({ kind: "command", command });
const write = (path) => ({ kind: "write", path });
const read = (path) => ({ kind: "read", path });
const fetching = (url) => ({ kind: "fetch", url });

/** Answers every question alike, and keeps them. */
function person(kind) {
  const questions = [];
  return { questions, ask: async (question) => questions.push(question) && { kind } };
}

test.each([
  ["normal", ["WRITE", "EXECUTE", "DANGEROUS"], 4],
  ["accept-edits", ["EXECUTE", "DANGEROUS"], 4],
  ["auto-accept", ["DANGEROUS"], 4],
  ["plan", [], 1],
])("%s mode asks about %j", async (mode, asked, allowed) => {
  const { questions, ask } = person("once");
  const { decide } = await gateOn(folder(), { mode, ask, sandbox: false });
  const calls = [read("a"), write("a"), command("make"), command("git push -f")];
  const decisions = await Promise.all(calls.map((call) => decide(call)));
  expect(questions.map(({ level }) => level)).toEqual(asked);
  expect(decisions.filter((decision) => decision.allowed)).toHaveLength(allowed);
});

test("with nobody to ask, a denial says why and how to allow the call", async () => {
  const { decide } = await gateOn(folder(), { mode: "normal" });
  expect((await decide(write("a"))).reason).toContain("--permission-mode accept-edits");
  expect((await decide(write("../a"))).reason).toContain("outside the workspace");
});

test("writes are judged by where links lead, dangling or not", async () => {
  const place = folder({ "src/a": "" });
  const links = { out: place.home, dangling: "../new", hooks: ".git/hooks", inside: "src", loop: "loop" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(place.dir, name));
  const { decide } = await gateOn(place);
  for (const path of ["out/x", "out/../x", "dangling", "hooks/x", ".Git/config", "sub/.git/config", ".pawl/x", "~/x"]) {
    expect((await decide(write(path))).allowed, path).toBe(false);
  }
  for (const path of ["inside/new/x", ".gitignore", ".github/x", "loop"]) {
    expect((await decide(write(path))).allowed, path).toBe(true);
  }
});

test("of Pawl's home, a run reads only its checkout and what it was handed", async () => {
  const place = folder();
  const [root, handout] = ["checkout", "handout"].map((name) => join(place.env.PAWL_HOME, name));
  mkdirSync(root, { recursive: true });
  symlinkSync("../key", join(root, "link"));
  const { gate } = await gateOn(place, { root, readable: [handout] });
  const paths = [".", "a", join(handout, "journal"), "/etc/hosts", "../key", "link", place.home, "/proc/self/environ"];
  expect(paths.filter((path) => gate.onlyReads(read(path)))).toEqual(paths.slice(0, 4));
  expect(gate.onlyReads({ kind: "other", level: "READ", subject: "task", exclusive: true })).toBe(false);
});

test("the user's logins are neither read nor searched unasked, but their home can be listed", async () => {
  const place = folder();
  const { gate } = await gateOn(place);
  for (const name of [".ssh/id_rsa", ".claude/.credentials.json", ".codex", "."])
    expect(gate.onlyReads(read(join(place.home, name))), name).toBe(false);
  expect(gate.onlyReads(read(join(place.home, ".codex/config.toml")))).toBe(true);
  expect(gate.onlyReads({ ...read(place.home), shallow: true })).toBe(true);
});

test.each([
  [command("npm test"), [command("npm test -- a | tail")], ["npm testx", "npm publish", "npm test; make"].map(command)],
  [command("git push"), [command("git push origin")], [command("git push -f"), command("git push -f")]],
  [write("src/a"), [write("src/deep/b")], [write("srcs/a"), write("src/.git/config")]],
  [fetching("https://a.test/x"), [fetching("https://a.test/y")], [fetching("https://a.test.b.test/")]],
])("always allowing %j covers its like and no more", async (first, covered, others) => {
  const { questions, ask } = person("always");
  const { decide } = await gateOn(folder(), { mode: "normal", ask, sandbox: false });
  for (const call of [first, ...covered]) await decide(call);
  expect(questions).toHaveLength(1);
  for (const call of others) await decide(call);
  expect(questions).toHaveLength(1 + others.length);
});

test("questions come one at a time, and a cancelled one throws the signal's reason", async () => {
  const stop = new AbortController();
  let asked = 0;
  const ask = (_, signal) => {
    asked++;
    return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  };
  const { decide } = await gateOn(folder(), { mode: "normal", ask });
  const both = Promise.allSettled([decide(write("a"), stop.signal), decide(write("b"), stop.signal)]);
  await tick();
  stop.abort("cancelled");
  expect((await both).map(({ reason }) => reason)).toEqual(["cancelled", "cancelled"]);
  expect(asked).toBe(1);
});

test("an unapproved fetch is held to the user's allow-list, not an untrusted repository's", async () => {
  const allowing = (...allowedDomains) => JSON.stringify({ sandbox: { allowedDomains } });
  const place = folder({ ".pawl/config.json": allowing("b.test") });
  mkdirSync(place.env.PAWL_HOME);
  writeFileSync(join(place.env.PAWL_HOME, "config.json"), allowing("*.A.test", "c.test:8080"));
  const { decide } = await gateOn(place);
  for (const url of ["https://x.a.test/", "http://c.test:8080/"])
    expect((await decide(fetching(url))).allowed).toBe(true);
  for (const url of ["https://b.test", "https://xa.test", "http://c.test", "https://x.a.test@b.test"]) {
    expect((await decide(fetching(url))).reason).toContain("sandbox.allowedDomains");
  }
});

test("without a sandbox, only reading commands run, unless it was waived", async () => {
  const place = folder({ a: "text" });
  const { run } = await gateOn(place);
  expect(await run("cat a")).toEqual({ code: 0, output: "text" });
  const { denied } = await run("touch b");
  if (process.platform === "linux") expect(denied).toMatch(/apt install bubblewrap socat.*--no-sandbox/s);
  const waived = await gateOn(place, { sandbox: false });
  expect(await waived.run("echo hi > b && cat b")).toEqual({ code: 0, output: "hi\n" });
});
