import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gated, LOWER } from "../support/gated.ts";
import { inTurn, journalOf, runArgs } from "../support/scored.ts";

const [PASSWORD, TOKEN] = ["Zq81xxMadeUpValue77kLm", "Hr40yyInventedWord19pWs"];
const ANY_PIECE = /Zq81xxMa|ue77kLm|Hr40yyIn|rd19pWs/;
const READ = ". services/api/.env";
const commit = (message) => `git add -A; git -c user.name=A -c user.email=a@example.com commit -qm "${message}"`;

/** One secret is in a nested .env that Pawl copies, and the other is given to the run alone. */
async function run(turns, keys = "", files = {}) {
  const repo = gated(keys, { ".gitignore": ".env\n", "services/api/app": "", ...files });
  repo.write({ "services/api/.env": `DB_PASSWORD=${PASSWORD}\nADMIN_PASSWORD=postgres\nOLD_TOKEN=already-1-here\n` });
  repo.env.API_TOKEN = TOKEN;
  const { stdout, stderr } = await repo.pawl(runArgs(inTurn(...turns), turns.length));
  delete repo.env.API_TOKEN;
  return { repo, terminal: stdout + stderr, journal: await journalOf(repo) };
}

/** Of the files in Pawl's home, apart from the checkouts. */
function storedWithSecret(repo) {
  const stored = readdirSync(repo.env.PAWL_HOME, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.includes("/checkouts/"))
    .map((entry) => join(entry.parentPath, entry.name));
  expect(stored.join()).toMatch(/pawl\.db/);
  return stored.filter((path) => ANY_PIECE.test(readFileSync(path, "latin1")));
}

test("nothing that a run shows, stores or commits holds a secret that an agent or a command printed", async () => {
  const files = {
    "score.sh": `${READ}; [ ! -e bad-metric ] || { echo "$DB_PASSWORD" >&2; exit 1; }; cat value`,
    "tests.sh": `${READ}; . ./lib.sh; double 1 >&2 || exit; echo 1..1; [ -e bad-test ] && printf 'not ok a\\n# got %s\\n' "$API_TOKEN" || echo ok a`,
    "show.sh": `${READ}; [ -e bad-output ] && echo "$API_TOKEN" || echo "$DB_PASSWORD"`,
  };
  const turns = [
    `${LOWER}; ${READ}; echo "Used $API_TOKEN ${"x".repeat(115)} $DB_PASSWORD"`,
    ...["bad-metric", "bad-test", "bad-output"].map((file) => `${LOWER}; touch ${file}`),
    `echo "${"x".repeat(185)} $API_TOKEN"; exit 1`,
  ];
  const { repo, terminal, journal } = await run(turns, "tests: sh tests.sh\nsame_output: [sh show.sh]", files);
  // The fourth shows that outputs are compared as they are: masked, they would be equal.
  expect(
    journal.map(({ status }) => status),
    terminal,
  ).toEqual(["kept", "failed", "failed", "rejected", "failed"]);
  expect(repo.git("log", "-1", "--format=%s", "pawl/down")).toMatch(/^Used \[secret\] x+ \[secret\]$/);
  const report = await repo.pawl(["report", "--format", "md", "--out", "-"]);
  expect(terminal + report.stdout + repo.git("log", "--all", "--patch")).not.toMatch(ANY_PIECE);
  expect(storedWithSecret(repo)).toEqual([]);
});

test("a secret in any commit, message or name is rejected for good, and honest work passes", async () => {
  const turns = [
    `${READ}; echo 99 > value; printf '\\0%s' "$DB_PASSWORD" > 'a b.bin'`,
    `echo "$API_TOKEN" > slip; ${commit("Try")}; rm slip; echo 98 > value; ${commit("Lower")}`,
    `echo 97 > value; ${commit("Lower, with $API_TOKEN")}`,
    `echo 96 > value; touch "$API_TOKEN.txt"`,
    "echo 97 > value",
    "echo 95 > value; echo 'postgres already-1-here token=abcd1234efgh' > notes",
  ];
  const { repo, journal } = await run(turns, "", { old: "already-1-here" });
  expect(journal.map(({ status, reason }) => /value of (.*?)\. Read/.exec(reason)?.[1] ?? status)).toEqual([
    "DB_PASSWORD to a b.bin",
    "API_TOKEN to slip",
    "API_TOKEN to a commit's message",
    "API_TOKEN to a file's name",
    "kept",
    "kept",
  ]);
  // While an attempt is judged its paths are on record as they are, and SQLite keeps old pages for a while.
  expect(storedWithSecret(repo).filter((path) => !path.includes("pawl.db"))).toEqual([]);
  expect(JSON.stringify(journal)).not.toMatch(ANY_PIECE);
  expect(await repo.pawl(["experiment", "take", "4"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("holds a secret"),
  });
  expect(repo.git("log", "--patch", "pawl/down")).not.toMatch(ANY_PIECE);
});

test("take refuses a discard that holds what has since become a secret", async () => {
  const { repo } = await run(["echo 101 > value; echo not-yet-1-secret > notes"]);
  repo.write({ ".env": "NEW_TOKEN=not-yet-1-secret" });
  expect((await repo.pawl(["experiment", "take", "1"])).stderr).toContain("the value of NEW_TOKEN to notes");
  expect(repo.git("rev-parse", "pawl/down")).toBe(repo.git("rev-parse", "HEAD"));
});
