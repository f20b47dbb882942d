import { expect, test } from "vitest";
import { buildPrompt, PROMPT_ATTEMPTS } from "../../src/runs/prompt.ts";

const long = "長い文\n".repeat(5000);

function attempt(n, status) {
  const verdict = { status, promising: n % 2 === 0, reason: "holdout 0.731", feedback: { reason: long, output: long } };
  return { n, summary: long.slice(0, 160), changed: Array(500).fill("src/a/long/path.ts"), verdict };
}

test("the history stays bounded however much there is to tell, and tells only the feedback", () => {
  const numbers = Array.from({ length: PROMPT_ATTEMPTS }, (_, i) => 460 + i);
  const prompt = buildPrompt({
    name: "up",
    brief: "Go.",
    lessons: "",
    protected: Array(300).fill("test/some/file.js"),
    kept: numbers.map((n) => attempt(n - 100, "kept")),
    latest: numbers.map((n) => attempt(n, "discarded")),
    journalFile: "journal.jsonl",
  });
  expect(Buffer.byteLength(prompt)).toBeLessThan(11_000);
  expect(prompt).toContain("### #499 discarded");
  expect(prompt).toContain("(refs/pawl/up/496)");
  expect(prompt).not.toContain("0.731");
});
