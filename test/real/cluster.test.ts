import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, test } from "vitest";
import { Project, until } from "../support/project.ts";
import { isAlive, journalOf, RAISE, runArgs, scoredFiles } from "../support/scored.ts";
import { clusterOf, freePort, startTemporal } from "./cluster.ts";
import { condaProgram } from "./programs.js";

let server;
beforeAll(async () => {
  server = await startTemporal();
}, 120_000);
afterAll(() => server?.stop());

// These mostly wait, for heartbeats and roll calls, so they share the server and the time.
const clusterTest = (name, files, body) =>
  test.concurrent(name, async ({ expect, onTestFinished }) => {
    const repo = new Project(files);
    onTestFinished(() => repo.remove());
    await body({ repo, expect, marks: repo.env.TMPDIR, ...clusterOf(repo, server.address) });
  });

const soon = (condition) => until(condition, 90_000);
const marked = (dir, prefix) => readdirSync(dir).filter((name) => name.startsWith(prefix));
const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.2; done`;

/** Every payload in the server's history of the workflows that ran for `repo`, as text. */
function historyOf(repo) {
  const temporal = (...args) =>
    execFileSync(condaProgram("temporal"), ["workflow", ...args, "--address", server.address, "--output", "json"], {
      env: repo.env,
      encoding: "utf8",
    });
  const id = readFileSync(runFile(repo, "cluster-id"), "utf8");
  const ids = JSON.parse(temporal("list")).map(({ execution }) => execution.workflowId);
  const histories = ids.filter((other) => other.includes(id)).map((own) => temporal("show", "--workflow-id", own));
  return [...histories.join().matchAll(/"data":\s*"([^"]+)"/g)].map(([, data]) => atob(data)).join("\n");
}

function runFile(repo, ...path) {
  const workspaces = join(repo.env.PAWL_HOME, "workspaces");
  return join(workspaces, readdirSync(workspaces)[0], "runs", "up", ...path);
}

clusterTest(
  "three workers, one killed mid-attempt, and a coordinator that is killed and restarted leave a whole journal and a branch that agrees",
  scoredFiles("", "echo $(($(cat score.txt) + $(ls *.txt | grep -c gain)))"),
  async ({ repo, expect, marks, flags, remote, worker }) => {
    const workers = await Promise.all([worker(), worker(), worker()]);
    const agent = `touch ${marks}/began-$PAWL_ATTEMPT-on-$MACHINE; ${waitFor(`${marks}/go`)}
      touch $([ $PAWL_ATTEMPT = 2 ] && echo idle || echo gain)-$PAWL_ATTEMPT.txt; echo Made by $MACHINE`;
    const first = repo.start(runArgs(agent, 5, ...flags, "--parallel", "2"));
    await soon(() => marked(marks, "began-").length === 2);

    const lost = marked(marks, "began-1-")[0].at(-1);
    workers[lost - 1].child.kill("SIGKILL");
    await soon(() => first.stderr.includes("dropped #1"));
    await soon(() => marked(marks, "began-1-").length === 2);
    first.child.kill("SIGKILL");
    await first.done;

    const second = repo.start(runArgs(agent, 5, ...flags, "--json"));
    await soon(() => second.stderr.includes("picked up"));
    writeFileSync(join(marks, "go"), "");
    const { code, stdout, stderr } = await second.done;
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ stop: "max-experiments", attempts: 5, kept: 4 });

    const rows = await journalOf(repo);
    expect(rows.map(({ n, status }) => `${n} ${status}`)).toEqual([
      "1 kept",
      "2 discarded",
      "3 kept",
      "4 kept",
      "5 kept",
    ]);
    const kept = rows.filter(({ status }) => status === "kept").toSorted((a, b) => a.scores.score - b.scores.score);
    expect(kept.map(({ scores }) => scores.score)).toEqual([1, 2, 3, 4]);
    expect(repo.git("rev-list", "--reverse", "main..pawl/up").split("\n")).toEqual(kept.map(({ commit }) => commit));
    for (const { n, ref, summary } of rows) {
      expect(repo.git("show", "--name-only", ref)).toContain(`-${n}.txt`);
      expect(readFileSync(runFile(repo, "transcripts", `${n}.jsonl`), "utf8")).toContain(summary);
    }
    expect(rows[0].summary).not.toBe(`Made by ${lost}`);
    // Only the lost worker's turn was taken twice.
    expect(marked(marks, "began-")).toHaveLength(6);
    expect(repo.git("ls-remote", remote)).not.toContain("pawl");
  },
);

clusterTest(
  "agents and metrics can have different machines, and neither keys nor holdout scores leave theirs",
  {
    ...scoredFiles(),
    ".gitignore": ".env\n",
    "metric.sh": 'echo $MACHINE >> "$TMPDIR/measured"; cat score.txt\n',
    "held.sh": "echo 98765$(cat score.txt)\n",
    ".pawl/experiments/up.md": `---
metric:
  - { name: score, script: sh metric.sh, direction: maximize }
  - { name: held, script: sh held.sh, direction: maximize, holdout: true }
edit: ["*.txt"]
---
Raise the score.`,
  },
  async ({ repo, expect, marks, flags, remote, worker }) => {
    const key = "the-workers-own-9f8e7d";
    const prepare = (dir) => writeFileSync(join(dir, ".env"), `SERVICE=${key}\n`);
    await Promise.all([
      worker(["--role", "agent"], { prepare, env: { TEMPORAL_GRPC_META_TICKET: "server-ticket" } }),
      worker(["--role", "Measure"]),
    ]);
    const agent = `{ cat; env; cat .env; git show refs/pawl/up/1:score.txt; } > ${marks}/seen 2>&1
      cat $(grep -o '/[^ ;]*journal.jsonl' ${marks}/seen) > ${marks}/journal
      ${RAISE}; seq 100000 | tr -d '\\n' > bulk.txt; seq 4000; cat .env`;
    expect(await repo.json(runArgs(agent, 2, ...flags))).toMatchObject({ attempts: 2, kept: 2 });

    const [seen, journal, measured] = ["seen", "journal", "measured"].map((name) =>
      readFileSync(join(marks, name), "utf8"),
    );
    expect(seen).toMatch(/^MACHINE=1$/m);
    expect(seen).toContain(`${key}\n1\n`);
    expect(seen).toContain("machine-1-home");
    expect(journal).toContain('"n":1,"status":"kept"');
    expect(seen + journal).not.toMatch(/98765|server-ticket/);
    expect(new Set(measured.trim().split("\n"))).toEqual(new Set(["2"]));

    expect(readFileSync(runFile(repo, "transcripts", "2.jsonl"), "utf8")).toMatch(/"3999"[\s\S]*SERVICE=\[secret\]/);
    const history = historyOf(repo);
    expect(history).toContain("SERVICE=[secret]");
    expect(history).not.toMatch(new RegExp(`${key}|"3998"|9999899999|Raise the score`));
    const objects = execFileSync("git", ["-C", remote, "cat-file", "--batch-all-objects", "--batch"], {
      maxBuffer: 1e8,
    });
    expect(objects.includes("SERVICE=[secret]")).toBe(true);
    expect(objects.includes(key) || objects.includes("held 98765")).toBe(false);
  },
);

clusterTest(
  "Ctrl+C ends the agents on the workers, and their work has its refs",
  scoredFiles(),
  async ({ repo, expect, marks, flags, worker }) => {
    const running = await worker(["--parallel", "2"]);
    const run = repo.start(runArgs(`${RAISE}; touch ${marks}/pid-$$; sleep 600`, 9, ...flags, "--parallel", "2"));
    await soon(() => marked(marks, "pid-").length === 2);
    run.child.kill("SIGINT");
    expect((await run.done).code).toBe(130);
    expect(marked(marks, "pid-").filter((name) => isAlive(Number(name.slice(4))))).toEqual([]);
    expect((await journalOf(repo)).map(({ status }) => status)).toEqual(["interrupted", "interrupted"]);
    expect([1, 2].map((n) => repo.git("show", `refs/pawl/up/${n}:score.txt`))).toEqual(["1", "2"]);
    running.child.kill("SIGTERM");
    expect((await running.done).code).toBe(143);
  },
);

clusterTest(
  "a worker with both roles measures no noisy metric while its agent works",
  {
    ...scoredFiles(
      "",
      'ls "$TMPDIR" | grep busy >> "$TMPDIR/overlap"; echo $((1000 + $(cat score.txt) + PAWL_SEED % 7))',
    ),
    ".pawl/experiments/up.md":
      '---\nmetric: { name: score, script: sh metric.sh, direction: maximize, noise: 3, min_gain: 50 }\nedit: ["*.txt"]\n---\nRaise it.',
  },
  async ({ repo, expect, marks, flags, worker }) => {
    await worker();
    const agent = `touch ${marks}/busy $PAWL_ATTEMPT.txt; sleep 2; rm ${marks}/busy`;
    expect(await repo.json(runArgs(agent, 3, ...flags, "--parallel", "2"))).toMatchObject({ attempts: 3, kept: 0 });
    expect(readFileSync(join(marks, "overlap"), "utf8")).toBe("");
  },
);

clusterTest(
  "a missing server, worker or agent is named with its cure, and costs no attempt",
  scoredFiles(),
  async ({ repo, expect, flags, worker }) => {
    const closed = `127.0.0.1:${await freePort()}`;
    const failure = async (args, options) => {
      const { code, stderr } = await repo.pawl(args, options);
      expect(code, stderr).toBe(1);
      return stderr;
    };
    expect(await failure(runArgs(RAISE, 1, "--temporal", closed))).toMatch(/server at 127.*\n.*start-dev/);
    expect(await failure(["worker", ...flags], { env: { TEMPORAL_NAMESPACE: "other" } })).toMatch(/other is not found/);
    expect(await failure(["worker", ...flags], { env: { TEMPORAL_TLS: "true" } })).toContain("TEMPORAL_TLS");

    await worker(["--role", "agent"]);
    expect(await failure(runArgs(RAISE, 1, ...flags))).toMatch(/No worker that measures .* pawl worker --temporal/);
    await worker(["--role", "measure"]);
    const noAgent = await failure(["experiment", "run", "--agent", "codex", ...flags]);
    expect(noAgent).toMatch(/codex cannot run: On .*:\d+: .*npm install/s);
    expect(await journalOf(repo)).toEqual([]);
    expect(existsSync(runFile(repo, "checkouts"))).toBe(false);
  },
);

clusterTest(
  "the workers of one machine measure each in a slot of its own",
  {
    "train.sh": "mkdir ~/gpu$GPU || touch ~/clash; echo $GPU >> ~/used; sleep 2; rm -r ~/gpu$GPU; echo 1\n",
    ".pawl/experiments/up.md":
      "---\nmetric: { name: score, script: sh train.sh, direction: maximize }\nslots: { GPU: [0, 1] }\n---\nAdd.\n",
  },
  async ({ repo, expect, flags, worker }) => {
    const env = { PAWL_HOME: join(repo.base, "machine-home") };
    await Promise.all([1, 2, 3].map(() => worker([], { env })));
    expect(await repo.json(runArgs("touch idea$PAWL_ATTEMPT", 3, ...flags))).toMatchObject({ attempts: 3 });
    expect(new Set(repo.read("../home/used").trim().split("\n"))).toEqual(new Set(["0", "1"]));
    expect(readdirSync(repo.home)).not.toContain("clash");
  },
);
