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
