import { expect, test } from "vitest";
import { commandAgent } from "../../src/agents/command.ts";
import { AGENT_NAMES, createAgent } from "../../src/agents/registry.ts";
import { resetTime } from "../../src/agents/reset-time.ts";
import { estimatePrice } from "../../src/models/prices.ts";
import { project } from "../support/fixtures.ts";
import { takeTurn } from "./turn.ts";

test("a misspelt agent or an empty model is refused with the cure", () => {
  expect(() => createAgent("claude-cod")).toThrow('Did you mean "claude-code"?');
  expect(() => createAgent("codex:openai/")).toThrow("names no model");
  expect(createAgent(" Codex:openai/gpt-5.5").name).toBe("codex:openai/gpt-5.5");
});

test.each(AGENT_NAMES.filter((name) => name !== "pawl"))(
  "%s says how to install it when it is missing",
  async (name) => {
    const repo = project({}, { git: false });
    expect((await createAgent(name).check(repo.env)).problem).toContain("npm install -g");
    expect((await takeTurn(createAgent(name), repo)).ending.reason).toBe("unavailable");
  },
);

test("a command gets the prompt on a stdin that closes, and its output is the trace", async () => {
  const turn = await takeTurn(commandAgent("cat; echo; echo aside >&2"), project({}, { git: false }));
  expect(turn.all("text").map(({ text }) => text)).toEqual(["Do the task.", "aside"]);
  expect(turn.ending).toEqual({ reason: "completed" });
});

test.each([
  ["no-such-agent", "unavailable"],
  ["./not-executable", "unavailable"],
  ["exit 127", "failed"],
  ["if", "failed"],
])("the command `%s` ends as %s", async (command, reason) => {
  const repo = project({ "not-executable": "" }, { git: false });
  expect((await takeTurn(commandAgent(command), repo)).ending.reason).toBe(reason);
});

test.each([
  ["You've hit your 5-hour limit · resets 9:25pm (UTC)", "2026-12-25T21:26Z"],
  ["You've hit your weekly limit · resets Dec 29, 6:51am (UTC)", "2026-12-29T06:52Z"],
  ["You've hit your weekly limit · resets Jan 1, 12am (UTC)", "2027-01-01T00:01Z"],
  ["You've hit your limit · resets 2pm (Asia/Shanghai)", "2026-12-26T06:01Z"],
  ["5-hour limit reached ∙ resets 2am", "2026-12-26T07:01Z"],
  ["You’ve hit your usage limit. Upgrade or try again at 9:25 PM.", "2026-12-26T02:26Z"],
  ["try again at 2:29 PM.", "2026-12-25T19:30Z"],
  ["try again at Dec 29th, 2026 8:45 AM.", "2026-12-29T13:46Z"],
  ["try again at Mar 20th, 2027 8:45 AM.", "2027-03-20T12:46Z"],
  ["try again in 5 days 22 hours 11 minutes.", "2026-12-31T17:42Z"],
  ["Try again later.", undefined],
])("in New York, “%s” is %s", (notice, time) => {
  expect(resetTime(notice, Date.parse("2026-12-25T19:31Z"), "America/New_York")).toBe(time && Date.parse(time));
});

test("an unlisted model has no price, and many short requests are not priced as one long one", async () => {
  const tokens = (n) => ({ inputTokens: n * 100_001, cachedTokens: n * 7, outputTokens: n });
  expect(await estimatePrice("no-such-model", tokens(1))).toBeNull();
  const one = await estimatePrice("gpt-5.5", tokens(1));
  expect(await estimatePrice("gpt-5.5", tokens(10), 10)).toBeCloseTo(10 * one);
  expect(await estimatePrice("gpt-5.5", tokens(10), 11)).toBeCloseTo(10 * one);
});
