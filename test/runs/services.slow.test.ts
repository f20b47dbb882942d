import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { inTurn, isAlive, journalOf, runArgs } from "../support/scored.ts";

const SERVER = `require("fs").appendFileSync(process.env.HOME + "/pids", process.pid + "\\n");
const SIZE = 100;
function spin() { for (const end = Date.now() + 150; Date.now() < end; ); }
require("http").createServer((request, response) => { spin(); response.end(String(SIZE)); }).listen(process.env.PAWL_PORT, "127.0.0.1");\n`;

function service(keys = "") {
  return project({
    "server.js": SERVER,
    "ask.js":
      'require("http").get("http://127.0.0.1:" + process.env.PAWL_PORT, (answer) => answer.pipe(process.stdout));\n',
    ".pawl/experiments/api.md": `---\nmetric: { name: size, script: node ask.js, direction: minimize, noise: 0 }\nserve: { run: node server.js${keys} }\nprofile: auto\n---\nShrink it.\n`,
  });
}

test("each commit's own server is measured, profiled and ended, and one that fails shows its log", async () => {
  const repo = service(", timeout: 3s");
  const agent = inTurn(
    "cat > ~/prompt; sed -i s/100/90/ server.js",
    `echo 'throw new Error("no database")' > server.js`,
    `echo 'console.log("warming up"); setInterval(() => {}, 99)' > server.js`,
  );
  await repo.pawl(runArgs(`[ $PAWL_ROLE = mend ] && { cat >> ~/mends; exit; }; ${agent}`, 3));
  expect((await journalOf(repo)).map(({ reason }) => reason)).toEqual([
    "size 100 → 90 (−10%)",
    expect.stringContaining("server exited with code 1 before it was ready"),
    expect.stringContaining("server was not ready after 3s"),
  ]);
  const read = (name) => readFileSync(join(repo.home, name), "utf8");
  expect(read("mends")).toMatch(/no database[\s\S]*warming up/);
  expect(read("prompt")).toMatch(/spin .*server\.js/);
  expect(read("pids").trim().split("\n").map(Number).filter(isAlive)).toEqual([]);
});

test("compare --doc starts the server of each side", async () => {
  const repo = service(", ready: node ask.js");
  repo.write({ "server.js": SERVER.replace("100", "50") });
  expect(await repo.json(["compare", "main", "--doc", "api"])).toMatchObject({ verdict: "better" });
});
