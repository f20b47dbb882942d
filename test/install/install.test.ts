import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { packageFile } from "../../src/platform/paths.ts";
import { project } from "../support/fixtures.ts";

const run = promisify(execFile);
const README = readFileSync(packageFile("README.md"), "utf8");

/** A user with npm's settings of this machine, a global folder of their own, and a clone of this source. */
function stranger() {
  const clone = project({}, { folder: "pawl" });
  const files = execFileSync("git", ["ls-files", "-coz", "--exclude-standard"], {
    cwd: packageFile(),
    encoding: "utf8",
  });
  for (const file of files.split("\0").filter((name) => name && existsSync(packageFile(name)))) {
    cpSync(packageFile(file), join(clone.dir, file));
  }
  clone.commit();

  const prefix = join(clone.base, "global");
  const outsideNpm = Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(\w*_)?prefix)/.test(name),
  );
  const env = { ...Object.fromEntries(outsideNpm), npm_config_prefix: prefix, PAWL_HOME: clone.env.PAWL_HOME };
  const program = join(prefix, "bin", "pawl");
  return {
    clone,
    env,
    program,
    /** Runs a line of the README. */
    async follow(line, url = "") {
      expect(README).toContain(line);
      await run("sh", ["-c", line.replace("<url>", url)], { cwd: url ? clone.home : clone.dir, env });
    },
    pawl: (...args) => run(program, args, { cwd: clone.home, env: clone.env }),
  };
}

async function expectDemo({ pawl }) {
  const { stdout } = await pawl("demo", "--json");
  // Its timings are real, so which gains a busy machine can tell is left to the demo's own test.
  expect(JSON.parse(stdout)).toMatchObject({ stop: "max-experiments", attempts: 5, kept: expect.toBeOneOf([1, 2]) });
}

test("installed from a git URL, the demo runs, and pawl update fetches the next commit from there", async () => {
  const user = stranger();
  await user.follow("npm install -g --install-links git+<url>", `file://${user.clone.dir}`);
  await expectDemo(user);

  user.clone.commit({
    "package.json": user.clone.read("package.json").replace(/"version": ".*"/, '"version": "99.0.0"'),
  });
  await run(user.program, ["update"], { cwd: user.clone.home, env: user.env });
  expect((await user.pawl("--version")).stdout).toBe("99.0.0\n");
});

test("installed from a tarball, the demo and the typed example run with the source gone", async () => {
  const user = stranger();
  await user.follow('npm install -g "./$(npm pack --silent)"');
  rmSync(user.clone.dir, { recursive: true });
  await expectDemo(user);

  const app = project({
    ".gitignore": "node_modules\n",
    "settings.json": '{ "bufferSize": 512 }',
    "waste.mjs":
      'import { readFileSync } from "node:fs";\nconsole.log(Math.abs(JSON.parse(readFileSync("settings.json")).bufferSize - 4000));',
    "tune.md":
      "---\nmetric: { name: waste, script: node waste.mjs, direction: minimize }\nedit: settings.json\ncopy: []\n---\nWaste less.\n",
    "tune.mjs": readFileSync(packageFile("examples", "tune.mjs")),
  });
  symlinkSync(join(user.env.npm_config_prefix, "lib", "node_modules"), join(app.dir, "node_modules"));
  const { stdout } = await run(process.execPath, ["tune.mjs", "tune.md"], { cwd: app.dir, env: app.env });
  expect(stdout.match(/^\w+(?=:)/gm)).toEqual(["discarded", "kept", "kept", "discarded"]);
  expect(app.git("show", "pawl/tune:settings.json")).toBe('{"bufferSize":4096}');

  app.write({ "wrong.mts": 'import { runLoop } from "pawl-harness";\nawait runLoop("prompt.md", { stall: "4" });\n' });
  const types = ["--typeRoots", packageFile("node_modules", "@types"), "--types", "node"];
  const flags = ["--noEmit", "--strict", "--checkJs", "--module", "nodenext", ...types];
  const tsc = packageFile("node_modules", ".bin", "tsc");
  const checked = await run(tsc, [...flags, "tune.mjs", "wrong.mts"], { cwd: app.dir }).catch((error) => error);
  expect(checked.stdout).toMatch(
    /^wrong\.mts\(2,\d+\): error TS2322: Type 'string' is not assignable to type 'number'\.\n$/,
  );
});
