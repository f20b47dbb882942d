import fc from "fast-check";
import { expect, test } from "vitest";
import { shortSubject, tidyMessage } from "../../src/jobs/finish/messages.ts";
import { readReply } from "../../src/jobs/finish/polish.ts";
import { prose } from "../../src/report/markdown-text.ts";

test("a subject fits in 72 characters, and a long one opens the body in full", () => {
  fc.assert(
    fc.property(fc.string({ unit: "grapheme", maxLength: 200 }), (text) => shortSubject(text).length <= 72),
    { seed: 1 },
  );
  const long = "Cache the compiled patterns of the lexer, so that each statement no longer compiles them again";
  expect(tidyMessage(`${long}\n\nPawl-Attempt: speed #3\nPawl-Agent: codex\n`)).toBe(
    "Cache the compiled patterns of the lexer\n\nCache the compiled patterns of the lexer, so that each statement no\nlonger compiles them again\n",
  );
});

test("an agent's figures reach neither the title nor the summary", () => {
  const reply =
    "Done.\n**TITLE:** Parse 3x faster\n**SUMMARY:** It took 40 ms. UTF-8 is decoded once.\nThat is 20% less.";
  expect(readReply(reply)).toEqual({ title: undefined, summary: "UTF-8 is decoded once." });
});

test("an agent's sentence makes no mention, link or markup", () => {
  expect(prose("- Ask @ann in #12, see https://example.com <b>and</b> `a_b`")).toBe(
    "\\- Ask `@ann` in `#12,` see `https://example.com` `<b>and</b>` `a_b`",
  );
});
