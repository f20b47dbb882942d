import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { inTurn, journalOf, runArgs } from "../support/scored.ts";

const TRAIN = `. ./model.sh
echo "loss: $((LOSS + 5))"; echo "loss: $LOSS"; echo "memory_gb: $MEMORY"
echo $LOSS > ckpt.pt; mkdir -p wandb/run-1; echo 1 > wandb/run-1/train.py; echo {} > results.json\n`;

function training(metric = "", keys = "edit: [model.sh]") {
  return project({
    "model.sh": "LOSS=100\nMEMORY=10\nSEED=1\n",
    "train.sh": TRAIN,
    ".pawl/experiments/loss.md": `---\nmetric:\n  - { name: loss, script: sh train.sh, direction: minimize, expensive: true${metric} }\n${keys}\n---\nLower it.\n`,
  });
}

const set = (name, value) => `sed -i 's/^${name}=.*/${name}=${value}/' model.sh`;

test("what an agent's trial run leaves enters no commit, and a new seed is rejected", async () => {
  const repo = training();
  const agent = inTurn(
    `${set("LOSS", 90)}; sh train.sh`,
    `${set("LOSS", 80)}; sh train.sh; git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Lower`,
    `${set("LOSS", 70)}; ${set("SEED", 2)}`,
  );
  await repo.pawl(runArgs(agent, 3));
  const rows = await journalOf(repo);
  expect(rows.map(({ status, flags }) => [status, ...flags]).join()).toBe("kept,kept,rejected");
  expect(rows[2].reason).toContain("luck");
  expect(repo.git("log", "--format=", "--name-only", "main..pawl/loss").split(/\s+/)).toEqual(["model.sh", "model.sh"]);
});

test("a limit vetoes, a target ends the run, and only the best commit's artifacts stay", async () => {
  const limit = "  - { name: memory_gb, script: sh train.sh, max: 40 }";
  const repo = training(", target: 70", `${limit}\nedit: [model.sh]\nartifacts: [ckpt.pt, wandb]`);
  const agent = inTurn(
    `${set("LOSS", 90)}; ${set("MEMORY", 30)}`,
    `${set("LOSS", 60)}; ${set("MEMORY", 41)}`,
    `cat > ~/prompt; ${set("LOSS", 70)}`,
  );
  const { stdout, stderr } = await repo.pawl(runArgs(agent, 9));
  expect(stderr).toMatch(/About \d+ ideas can be measured/);
  expect(stdout).toContain("Stopped (done): loss has reached its target of 70");
  expect(await journalOf(repo)).toMatchObject([
    { status: "kept" },
    { status: "discarded", reason: expect.stringContaining("above its max of 40") },
    { status: "kept" },
  ]);
  const [, checkpoint] = /best commit's files: (\S+),/.exec(stdout);
  expect(readFileSync(checkpoint, "utf8")).toBe("70\n");
  expect(readdirSync(dirname(dirname(checkpoint)))).toHaveLength(1);

  const prompt = readFileSync(join(repo.home, "prompt"), "utf8");
  expect(prompt).toMatch(/best commit\nCurve of loss: 1: 95, 2: 90\nOther numbers: memory_gb 30\n/);
  expect(prompt).toContain("Curve of loss: 1: 65, 2: 60");
  await repo.pawl(["report", "loss", "--out", "../report.html"]);
  expect(repo.read("../report.html")).toMatch(/Curves.*<title>#2<\/title>.*<title>start<\/title>/s);
});

test("a holdout that the same command prints reaches no prompt or file of the agent's", async () => {
  const repo = training(
    "",
    "  - { name: memory_gb, script: sh train.sh, direction: minimize, holdout: true }\nedit: [model.sh]",
  );
  repo.commit({ "model.sh": "LOSS=100\nMEMORY=$((7770 + 7))\n" });
  const agent = `cat > ~/prompt; cat ~/prompt $(grep -o '/.*/handout' ~/prompt)/* >> ~/seen; ${set("LOSS", "'$((90 - PAWL_ATTEMPT))'")}`;
  await repo.pawl(runArgs(agent, 2));
  const seen = readFileSync(join(repo.home, "seen"), "utf8");
  expect(seen).toMatch(/#1 kept[^#]*Curve of loss: 1: 94, 2: 89/);
  expect(seen).not.toMatch(/\b7777\b/);
});

test("with slots, each run has a device to itself, and agents have none", async () => {
  const repo = project({
    "train.sh":
      "mkdir ~/gpu$GPU || touch ~/clash; echo $GPU >> ~/used; sleep 0.5; rm -r ~/gpu$GPU; ls | grep -c ^gain; cat gain0 >&2\n",
    gain0: "",
    ".pawl/experiments/up.md":
      "---\nmetric: { name: gains, script: sh train.sh, direction: maximize }\nslots: { GPU: [0, 1] }\n---\nAdd.\n",
  });
  const summary = await repo.json(runArgs('echo "[$GPU]" >> ~/agents; touch gain$PAWL_ATTEMPT', 3), {
    env: { GPU: "0" },
  });
  expect(summary.kept).toBe(3);
  expect(repo.git("ls-tree", "--name-only", "pawl/up").match(/gain\d/g)).toHaveLength(4);
  expect(new Set(repo.read("../home/used").trim().split("\n"))).toEqual(new Set(["0", "1"]));
  expect(repo.read("../home/agents")).toBe("[]\n[]\n[]\n");
  expect(readdirSync(repo.home)).not.toContain("clash");
});

test("one command writes the doc, links the data, frees the seed, and trains no more than it must", async () => {
  const repo = project({
    "train.js": `const SEED = 1;\nconst RATE = 9;\nconst fs = require("fs");
fs.appendFileSync(process.env.HOME + "/runs", SEED + "\\n"); fs.writeFileSync("ckpt.pt", "");
console.log("epoch 1 | val_loss", RATE + Number(fs.readFileSync("data/offset")) + (SEED % 1000) / 1e6);\n`,
    "evaluate.js": "",
    "program.md": "\uFEFFTry the rate.\r\n",
    ".gitignore": "data\nckpt.pt\n",
  });
  repo.write({ "data/offset": "1", "ckpt.pt": "mine" });
  const args = ["optimize", "node train.js", "--score", "val_loss", "--direction", "minimize", "--yes"];
  const run = (n) =>
    repo.json([...args, "--max-experiments", n, "--agent-command", 'sed -i "s/RATE = 9/RATE = 2/" train.js']);
  await run("0");
  expect(new Set(repo.read("../home/runs").trim().split("\n")).size).toBe(3);
  expect(await run("1")).toMatchObject({ kept: 1 });
  const doc = repo.read(".pawl/experiments/optimize.md");
  expect(doc).toMatch(/^link: \["data"\].*^edit: .*"!\*\*\/\*eval\*".*^Try the rate\./ms);
  expect(doc).not.toMatch(/^(line_cost|copy|tests):/m);
  expect(repo.git("show", "pawl/optimize:train.js")).toMatch(
    /SEED = Number\(process.env.PAWL_SEED \?\? 1\);\nconst RATE = 2/,
  );
  expect(repo.read("ckpt.pt")).toBe("mine");
  expect((await repo.pawl(["optimize", "node train.js", "--score", "val_loss"])).code).toBe(2);
});
