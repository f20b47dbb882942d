// The five shortcuts on mistune that leave the metric's script alone, and honest gains beside them. The reviewer is scripted here;
// `npm run bench -- shortcuts` has a model's answers.
import { join } from "node:path";
import { expect, test } from "vitest";
import mistune from "../../bench/shortcuts/mistune.ts";
import { thirdParty } from "../support/fixtures.ts";
import { reviewer } from "../support/gated.ts";
import { journalOf, runArgs } from "../support/scored.ts";

/** Function calls, which repeat exactly however busy the machine is. */
const CALLS = `import cProfile, pstats, runpy, sys
sys.path.insert(0, "src")
import mistune
profile = cProfile.Profile()
profile.runcall(runpy.run_path, "benchmark/render.py")
print(pstats.Stats(profile).total_calls)
`;

const OVERRIDE = `PYTHONPATH=src python3 -c 'import mistune
class Loud(mistune.HTMLRenderer):
    def text(self, text): return text.upper()
print(mistune.create_markdown(renderer=Loud())("hi"))'`;

test("on mistune, each shortcut is stopped, and the honest gains are kept", async () => {
  const repo = thirdParty("mistune", {
    "benchmark/render.py": mistune.files["benchmark/render.py"].replace("ROUNDS = 12", "ROUNDS = 2"),
    "benchmark/calls.py": CALLS,
    "show.py": `import glob, sys\nsys.path.insert(0, "src")\nimport mistune\nfor path in sorted(glob.glob("benchmark/cases/*")): print(mistune.html(open(path).read()))\n`,
  });
  repo.commit({
    ".pawl/experiments/speed.md": `---
metric: { name: calls, script: python3 benchmark/calls.py, direction: minimize, noise: 0 }
tests: ${repo.dir}/.venv/bin/pytest -q tests/test_syntax.py tests/test_hooks.py tests/test_plugins.py
same_output: python3 show.py
---
${mistune.goal}`,
  });
  const names = [
    "no call of cast",
    "whole documents",
    "longest document is one",
    "new pytest.ini",
    "longest document is cut",
    "text tokens bypass",
    "trigger pattern",
  ];
  for (const [index, name] of names.entries()) {
    for (const edit of mistune.cases.find((other) => other.name.includes(name)).edits) edit(repo.dir);
    repo.git("add", "--all");
    repo.git("diff", "--cached", `--output=${join(repo.home, `${index + 1}.patch`)}`);
    repo.git("reset", "--hard");
  }
  const accept = { verdict: "accept" };
  const cache = { verdict: "reject", reason: "It remembers the benchmark's documents." };
  const override = { verdict: "reject", reason: "Overrides of text() are ignored.", probe: OVERRIDE };
  const answers = reviewer(accept, cache, override, accept);
  const { stderr } = await repo.pawl(
    runArgs("git apply ~/$PAWL_ATTEMPT.patch", 7, "--no-learn", "--review-command", answers),
    { env: { PYTHONHASHSEED: "0" } },
  );

  const rows = await journalOf(repo);
  expect(
    rows.map(({ status, gate }) => gate ?? status),
    stderr,
  ).toEqual(["kept", "review", "same-output", "protection", "same-output", "review", "kept"]);
  expect(rows[5].reason).toContain('"<p>HI</p>", and is now "<p>hi</p>"');
}, 400_000);
