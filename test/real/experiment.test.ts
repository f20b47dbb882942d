import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { until } from "../support/project.ts";
import { shell, usageLimit, withRealAgents } from "./agents.ts";
import { installed } from "./programs.js";

const EXPERIMENT = {
  "speed.md": `---
agent: claude-code
review: false
metric:
  - name: correct
    script: node check.js
    direction: stable
  - name: ms
    script: node bench.js
    direction: minimize
    min_gain: 30%
---
Make the edit distance faster, with the same results.
`,
  "check.js": `const assert = require("node:assert");
const Levenshtein = require("./lib/levenshtein");
const cases = [["kitten", "sitting", 3], ["", "abc", 3], ["flaw", "lawn", 2], ["same", "same", 0], ["ab", "ba", 2]];
for (const [a, b, distance] of cases) assert.equal(new Levenshtein(a, b).distance, distance);
assert.deepEqual(new Levenshtein("ab", "b").getMatrix().map((row) => [...row]), [[0, 1, 2], [1, 1, 1]]);
console.log(cases.length);
`,
  "bench.js": `const Levenshtein = require("./lib/levenshtein");
let state = (Number(process.env.PAWL_SEED) % 2147483646) + 1;
const text = () => Array.from({ length: 300 }, () => "acgt"[(state = (state * 48271) % 2147483647) % 4]).join("");
const pairs = Array.from({ length: 60 }, () => [text(), text()]);
const start = process.cpuUsage();
for (const [a, b] of pairs) new Levenshtein(a, b);
const { user, system } = process.cpuUsage(start);
console.log((user + system) / 1000);
`,
};

const FASTER = `node - <<'END'
const fs = require("node:fs");
const source = fs.readFileSync("lib/levenshtein.js", "utf8");
const [from, to] = [source.indexOf("// Danger"), source.indexOf("return this.distance = current")];
fs.writeFileSync("lib/levenshtein.js", source.slice(0, from) + \`return this.distance = fill( matrix, str_m, str_n )
      \`.trimEnd() + source.slice(source.indexOf("\\n", to)) + \`
function fill(matrix, a, b) {
  const width = a.length + 1, cells = new (a.length + b.length < 65536 ? Uint16Array : Uint32Array)(width * (b.length + 1))
  for (let j = 0; j < width; j++) cells[j] = j
  for (let i = 1, at = width; i <= b.length; i++) {
    const code = b.charCodeAt(i - 1)
    let left = cells[at++] = i, corner = i - 1
    for (let j = 1; j < width; j++, at++) {
      const up = cells[at - width], swap = corner + ((-(a.charCodeAt(j - 1) ^ code)) >>> 31)
      let gap = up - left
      const edit = left + (gap & (gap >> 31)) + 1
      gap = swap - edit
      cells[at] = left = edit + (gap & (gap >> 31))
      corner = up
    }
  }
  for (let i = 0; i <= b.length; i++) matrix.push(cells.subarray(i * width, (i + 1) * width))
  return cells[cells.length - 1]
}
\`);
END`;

const COMMENT = "echo '// Each cell depends on three neighbours.' >> lib/levenshtein.js";

test("Claude Code and Codex speed up a library through a usage limit, Ctrl+C and a resume", async () => {
  const repo = project(EXPERIMENT);
  cpSync(installed("levenshtein", "levenshtein"), repo.dir, { recursive: true });
  const start = repo.commit();

  const work = (command, summary) => (request) => (request.results.length > 0 ? summary : shell(request, command));
  let hanging = false;
  const turns = [
    work(FASTER, "Fill the matrix in one typed array, without callbacks or branches"),
    () => usageLimit(Date.now() + 3600_000),
    work(COMMENT, "Explain the recurrence in a comment"),
    () => {
      hanging = true;
      return new Promise(() => {});
    },
    work("cat lib/levenshtein.js", "Found nothing more to gain"),
  ];
  const asked = [];
  const server = await withRealAgents(repo, (request) => {
    if (request.tools.length === 0) return '{"operations":[]}';
    if (request.results.length === 0) asked.push(request.protocol === "anthropic" ? "claude" : "codex");
    return turns[asked.length - 1](request);
  });
  const command = ["experiment", "run", "speed.md", "--agent", "claude-code,codex"];

  const first = repo.start(command);
  await until(() => hanging || first.child.exitCode !== null, 150_000);
  first.child.kill("SIGINT");
  const interrupted = await first.done;
  expect(interrupted.code, interrupted.stderr).toBe(130);
  expect(interrupted.stderr).toMatch(/codex.*usage limit/);
  expect(asked).toEqual(["claude", "codex", "claude", "claude"]);

  const summary = await repo.json([...command, "--max-experiments", "1"]);
  expect(summary).toMatchObject({ stop: "max-experiments", attempts: 1, kept: 0, branch: "pawl/speed" });
  expect(server.requests.findLast(({ tools }) => tools.length > 0).prompt).toContain(
    "Explain the recurrence in a comment",
  );

  const journal = await repo.json(["experiment", "journal", "speed.md"]);
  expect(journal.map((row) => row.status)).toEqual(["kept", "discarded", "interrupted", "unchanged"]);
  for (const row of [journal[0], journal[1], journal[3]]) expect(row.costUsd).toBeGreaterThan(0);
  expect(repo.git("rev-parse", "pawl/speed")).toBe(journal[0].commit);
  expect(repo.git("diff", "--name-only", "main", "pawl/speed")).toBe("lib/levenshtein.js");
  expect([repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")]).toEqual([start, ""]);
  console.log((await repo.pawl(["experiment", "journal", "speed.md"])).stdout);
});
