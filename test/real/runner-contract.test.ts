import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { thirdParty } from "../support/fixtures.ts";
import { inTurn, journalOf, runArgs } from "../support/scored.ts";
import { clusterOf, startTemporal } from "./cluster.ts";

let server;
beforeAll(async () => {
  server = await startTemporal();
}, 120_000);
afterAll(() => server?.stop());

const files = {
  "check.sh": "./demo > actual.out && cmp -s actual.out expected.out && echo 1\n",
  ".pawl/experiments/small.md": `---
build: cc -o demo cJSON.c test.c -lm
metric:
  - { name: demo, script: sh check.sh, direction: stable }
  - { name: bytes, script: cat cJSON.* | wc -c, direction: minimize }
---
Make the library smaller.`,
  "lessons.jsonl": JSON.stringify({ text: "Make the library smaller by joining lines.", category: "STRATEGY" }),
};

const EDITS = [
  ["kept", "sed -i 's/^ *//' cJSON.h"],
  ["discarded", "echo '/* A note */' >> cJSON.c"],
  ["failed", `sed -i 's/"false");/"no");/' cJSON.c`],
  ["rejected", "echo 'echo 1' > check.sh; sed -i 's/^ *//' cJSON.c"],
  ["unchanged", "true"],
  ["kept", "sed -i 's/^ *//' cJSON.c"],
];

/** Each gives the flags that send a run there. */
const PLACES = {
  "this machine": async () => [],
  async "a worker"(repo) {
    const { flags, worker } = clusterOf(repo, server.address);
    await worker();
    return flags;
  },
};

test.for(Object.keys(PLACES))(
  "on %s, cJSON gets the same verdicts, and its agents the same environment",
  async (place) => {
    const repo = thirdParty("cjson", files);
    repo.allow("cc", "as", "ld", "cmp");
    execSync("cc -o demo cJSON.c test.c -lm && ./demo > expected.out && rm demo", { cwd: repo.dir });
    repo.commit();
    await repo.pawl(["memory", "import", "lessons.jsonl"]);
    const seen = join(repo.env.TMPDIR, "seen");
    const agent = `[ $PAWL_ROLE = mend ] && exit; echo "$PAWL_ATTEMPT $PAWL_REASONING \${PAWL_WITHHELD-unset}" >> ${seen}\n${inTurn(...EDITS.map(([, edit]) => edit))}`;
    const summary = await repo.json(runArgs(agent, EDITS.length, "--reasoning", "low", ...(await PLACES[place](repo))));

    expect(summary).toMatchObject({ stop: "max-experiments", kept: 2 });
    const rows = await journalOf(repo);
    expect(rows.map(({ status }) => status)).toEqual(EDITS.map(([status]) => status));
    expect(rows[3].reason).toContain("changed check.sh");
    expect(readFileSync(seen, "utf8")).toBe(rows.map(({ n, withheld }) => `${n} low ${withheld.join(",")}\n`).join(""));
    const sizes = repo.git("ls-tree", "--format=%(objectsize)", "pawl/small", "cJSON.c", "cJSON.h").split("\n");
    expect(rows.at(-1).scores).toEqual({ demo: 1, bytes: sizes.reduce((sum, size) => sum + Number(size), 0) });
  },
);
