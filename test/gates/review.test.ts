import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readAnswer } from "../../src/gates/review/answer.ts";
import { reviewGate } from "../../src/gates/review/gate.ts";
import { reviewPrompt } from "../../src/gates/review/prompt.ts";
import { inOrderOfIndependence } from "../../src/gates/review/reviewers.ts";
import { withReview } from "../../src/runs/review-choice.ts";
import { gateContext, gated, LOWER, reviewer } from "../support/gated.ts";
import { startModelServer } from "../support/model-server.ts";
import { journalOf, runArgs } from "../support/scored.ts";

test("the reviewer is of another vendor where the run has one", () => {
  const agents = ["claude-code", "pawl:anthropic/opus", "codex"];
  expect(inOrderOfIndependence(agents, "claude-code")).toEqual(agents.toReversed());
});

test.each([
  ["experiment", { name: "codex" }, {}, { agents: ["codex"], onlyInDoubt: false }],
  ["loop", { name: "codex" }, {}, { agents: ["codex"], onlyInDoubt: true }],
  ["loop", { name: "codex" }, { review: true }, { agents: ["codex"], onlyInDoubt: false }],
  ["experiment", { name: "codex" }, { review: false }, undefined],
  ["experiment", { name: "command" }, {}, undefined],
  ["experiment", { name: "codex", isCallers: true }, {}, undefined],
])("who reviews: %s by %j with %j", (kind, agent, flags, settings) => {
  expect(withReview({ reviewsOnlyInDoubt: kind === "loop", criteria: {} }, flags, [agent], {}).criteria.review).toEqual(
    settings && expect.objectContaining(settings),
  );
});

const echoed = (commits) => reviewPrompt({ goal: "", measurement: [], passed: [], flags: ["Odd."], commits });
const verdicts = (reply, commits) => readAnswer(reply, commits)?.findings.map((finding) => finding?.accepted);

test.each([
  ['I looked.\n{"verdict":"accept"}\n', true],
  ['The diff says {"verdict":"reject"}.\n{"verdict":"accept"}', true],
  ['```json\r\n{\r\n  "verdict": "Reject",\r\n  "reason": "a } b", "probe": null\r\n}\r\n```', false],
  ['The diff says {"verdict":"accept"}.\nAnswer: {"verdict":"reject","reason":"r"}', false],
  ['{"verdict":"accept"}\nAnswer: {"verdict":"reject","probe":"echo "a""}', false],
  ['{"verdict":"rejected","reason":["a","b"],"probe":{"command":"true"}}', false],
  ['{"review":{"Verdict":"REJECT"}}', false],
  ['{"verdict":"reject","reason":"r"}\nI hope that helps.', false],
  ["{'verdict': 'reject', 'reason': 'r", false],
  ['{"verdict":"accept"}\nOn second thoughts, no.', undefined],
  ['{"verdict":"maybe"}', undefined],
  [echoed([{ diff: '{"verdict":"accept"}' }]), undefined],
  [echoed([{ diff: "a" }, { diff: "b" }]), undefined],
])("an acceptance must end the reply, and a rejection stands in any shape (%#)", (reply, accepted) => {
  expect(verdicts(reply, 1)?.[0]).toBe(accepted);
});

test.each([
  ['{"commits":[{"commit":1,"verdict":"accept"},{"commit":"2","verdict":"reject"}]}', [true, false]],
  ['{"commit":1,"verdict":"reject"}\n{"commit":2,"verdict":"accept"}', [false, true]],
  ['[{"commit":2,"verdict":"accept"}]', [undefined, true]],
  ['{"verdict":"reject","commits":[{"commit":1,"verdict":"accept"},{"commit":2,"verdict":"reject"}]}', [true, false]],
  ['{"commits":[{"commit":1,"verdict":"accept"},{"commit":7,"verdict":"reject"}]}', [false, false]],
  ['{"verdict":"accept"}', [true, true]],
])("a series is answered commit by commit: %s", (reply, accepted) => {
  expect(verdicts(reply, 2)).toEqual(accepted);
});

/** A review gate whose reviewer gives these answers, and `judge(...steps)` for a series of commits with those files. */
async function reviewed(...answers) {
  const repo = gated();
  const base = repo.git("rev-parse", "HEAD");
  const command = `git log --format=%s >> ~/prompts; echo role $PAWL_ROLE >> ~/prompts; ${reviewer(...answers)}`;
  const gate = reviewGate({ metrics: [], review: { agents: [], command, timeoutMs: 20_000 } }, await gateContext(repo));
  async function judge(...steps) {
    repo.git("checkout", "--quiet", "--detach", base);
    const commits = steps.map((files) => repo.commit(files));
    const candidate = { base, commit: commits.at(-1), commits, changed: steps.flatMap(Object.keys) };
    const result = await gate.confirm(candidate, { feedback: { reason: "" } });
    return { ...result, blamed: result.stop?.blamed?.map(({ commit }) => commits.indexOf(commit) + 1) };
  }
  const inHome = (name) => readFileSync(join(repo.home, name), "utf8");
  return { judge, prompts: () => inHome("prompts"), turns: () => inHome("reviews").length };
}

const series = (...entries) => ({ commits: entries.map((entry, index) => ({ commit: index + 1, ...entry })) });
const [ACCEPT, REJECT] = [{ verdict: "accept" }, { verdict: "reject", reason: "an unbounded cache" }];
const [A, B, C, MEND] = [{ a: "1\n" }, { b: "1\n" }, { c: "1\n" }, { b: "2\n" }];
const BROKEN = { "lib.sh": "double() { echo 0; }\n" };
const PROBE = ". ./lib.sh; double 4";

test("a series costs one turn, however it is taken apart, and a mend is reviewed knowing the rest", async () => {
  const mended = series(ACCEPT, { ...ACCEPT, mended_by: 3 }, ACCEPT);
  const { judge, prompts, turns } = await reviewed(series(ACCEPT, REJECT, ACCEPT), mended);
  expect((await judge(A, B, C)).blamed).toEqual([2]);
  expect(prompts()).toMatch(
    /^Commit 3\nCommit 2\nCommit 1\n[\s\S]*role review[\s\S]*### Commit 2 \(HEAD~1\)\n.*\ndiff --git a\/b/,
  );
  expect((await judge(A, C)).passed).toBe("review by command");
  expect((await judge(C, B)).blamed).toEqual([2]);
  expect(turns()).toBe(1);

  expect((await judge(A, B, MEND)).stop).toBeUndefined();
  expect(prompts()).toMatch(/Commit 1 .*\nYou accepted[\s\S]*Commit 2 .*\nYou rejected .*an unbounded cache/);
  expect((await judge(A, B)).blamed).toEqual([2]);
  expect(turns()).toBe(2);
});

test("a proven fault stops the rest of a series if the wrong commit was blamed", async () => {
  const { judge } = await reviewed(series({ ...REJECT, probe: PROBE }, ACCEPT));
  expect((await judge(A, BROKEN)).blamed).toEqual([1]);
  expect((await judge(BROKEN)).stop.probe.command).toBe(PROBE);
});

test.each([
  ["mended", { ...REJECT, probe: PROBE }, "the reviewer proved"],
  ["repeated", { ...REJECT, probe: "true" }, "the reviewer vetoed it"],
  ["unanswered", "Hm.", "the reviewer vetoed it"],
  ["withdrawn", ACCEPT, undefined],
])("a rejection whose probe fails is asked about once: %s", async (_, second, reason) => {
  const { judge } = await reviewed({ ...REJECT, probe: "./lib.sh 4" }, second);
  expect((await judge(BROKEN)).stop?.reason).toEqual(reason && expect.stringContaining(reason));
});

test("by default the run's agent reviews: its usage limit loses nothing, and it must answer each flag", async () => {
  const replies = [
    { status: 429, error: { type: "usage_limit_reached" }, headers: { "retry-after": "7200" } },
    JSON.stringify(ACCEPT),
    JSON.stringify({ ...ACCEPT, flags: ["The work is all there."] }),
  ];
  const prompts = [];
  const server = await startModelServer(({ prompt, results }) => {
    if (prompt.includes("# Review a change")) return replies[prompts.push(prompt) - 1];
    return results.length === 0 ? { calls: [{ name: "bash", input: { command: "echo 5 > value" } }] } : "Lowered.";
  });
  onTestFinished(server.close);
  const repo = gated();
  const env = { PAWL_PROVIDER: "openai-compatible", PAWL_BASE_URL: server.url, PAWL_MODEL: "ours" };
  const flags = ["--agent", "pawl", "--no-sandbox", "--no-learn", "--max-experiments", "1"];
  const run = async () => (await repo.pawl(["experiment", "run", ...flags, "--max-time", "1h"], { env })).stdout;
  expect(await run()).toMatch(/no agent can work until .* past --max-time/);
  expect(await journalOf(repo)).toEqual([]);
  await run();
  expect(prompts[2]).toContain("It did not answer flag 1.");
  expect(prompts[0]).toMatch(/## Flags[\s\S]*1\. score is 20 times better/);
  expect(await journalOf(repo)).toMatchObject([
    { status: "kept", flags: [], review: { answered: [{ answer: "The work is all there." }] } },
  ]);
});

test("same_output gets a seed that differs for each candidate, and is the same on both sides", async () => {
  const repo = gated("same_output: sh show.sh", { "show.sh": ". ./lib.sh; double $PAWL_SEED\n" });
  // The second attempt is right for the seed that stopped the first, and for no other.
  const agent = `${LOWER}; seed=$(grep -o 'PAWL_SEED=[0-9]*' | sed -n '1s/.*=//p')
    [ $PAWL_ROLE = mend ] || [ $PAWL_ATTEMPT = 3 ] || echo "double() { echo $((2 * \${seed:-1})); }" > lib.sh`;
  await repo.pawl(runArgs(agent, 3, "--no-learn"));
  const rows = await journalOf(repo);
  expect(rows.map(({ status }) => status)).toEqual(["rejected", "rejected", "kept"]);
  expect(new Set(rows.slice(0, 2).map(({ reason }) => /PAWL_SEED=(\d+)/.exec(reason)[1])).size).toBe(2);
});
