import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../../support/project.ts";
import { assistantFor, call, oneByOne } from "../../support/session.ts";

const bash = (command) => call("bash", { command });

test("unknown tools and malformed arguments go back to the model, and calls stay in the history between prompts", async () => {
  const { prompt, requests } = await assistantFor(
    oneByOne(call("read_fil", {}), call("read_file", { path: 7 }), bash("echo hi"), "Done."),
  );
  expect(await prompt("Look")).toEqual({ ending: { reason: "completed" }, answer: "Done." });
  await prompt("And now?");
  expect(requests.at(-1).results).toEqual([
    expect.stringContaining('Did you mean "read_file"?'),
    expect.stringContaining("not valid"),
    expect.stringContaining("hi"),
  ]);
});

test("reads run side by side, and a write waits for those before it", async () => {
  const read = { name: "read_file", input: { path: "a" } };
  const calls = [read, read, { name: "write_file", input: { path: "a", content: "new" } }, read];
  const { prompt, events, requests } = await assistantFor(oneByOne({ calls }, "Done."), { files: { a: "old" } });
  await prompt("Go");
  expect(events.flatMap(({ type }) => (type.startsWith("tool-") ? type.slice(5) : [])).join(" ")).toBe(
    "call call result result call result call result",
  );
  expect(requests[1].results.map((result) => result.includes("old"))).toEqual([true, true, false, false]);
});

test("true repetition is warned of and then stopped; the same failing test after each new edit is not", async () => {
  const stuck = await assistantFor(oneByOne(bash("exit 1")));
  expect((await stuck.prompt("Go")).ending).toMatchObject({
    reason: "failed",
    message: expect.stringContaining("same call"),
  });
  expect(stuck.requests.at(-1).results.at(-1)).toContain("Try something else");

  const cycle = [1, 2, 3, 4, 5, 6, 7].flatMap((n) => [
    call("write_file", { path: "a", content: `${n}` }),
    bash("exit 1"),
  ]);
  const working = await assistantFor(oneByOne(...cycle, "Done."));
  expect((await working.prompt("Go")).answer).toBe("Done.");
  expect(working.requests.at(-1).results.join()).not.toContain("Try something else");
});

test("repetition is also seen in a result that is too long to send whole", async () => {
  const { prompt } = await assistantFor(oneByOne(bash("seq 7000")), {
    config: { contextWindow: 1e6, maxIterations: 6 },
  });
  expect((await prompt("Go")).ending.message).toContain("same call");
});

test("an answer that reached the output limit arrives whole, and a call that did is explained", async () => {
  const cutCall = { ...call("write_file", { path: "a" }), truncated: true };
  const { prompt, requests } = await assistantFor(oneByOne(cutCall, { text: "One, t", truncated: true }, "wo."));
  expect((await prompt("Go")).answer).toBe("One, two.");
  expect(requests[1].results[0]).toContain("smaller parts");
});

test("an empty reply is no answer: the model is asked once more, and then the turn has failed", async () => {
  const { prompt } = await assistantFor(oneByOne("", "Here.", ""));
  expect((await prompt("Go")).answer).toBe("Here.");
  expect((await prompt("Again")).ending).toMatchObject({
    reason: "failed",
    message: expect.stringContaining("nothing"),
  });
});

test("the iteration budget ends a turn that never answers", async () => {
  const { prompt, requests } = await assistantFor(({ results }) => bash(`echo ${results.length}`), {
    config: { maxIterations: 3 },
  });
  expect((await prompt("Go")).ending.message).toContain("3 iterations");
  expect(requests).toHaveLength(3);
});

test("a cancelled turn answers every call, runs no later one, and leaves a history that can go on", async () => {
  const calls = ["touch started; sleep 600", "touch later"].map((command) => ({ name: "bash", input: { command } }));
  const { prompt, repo, requests } = await assistantFor(oneByOne({ calls }, "Fine."));
  const cancel = new AbortController();
  const turn = prompt("Go", cancel.signal);
  await until(() => existsSync(join(repo.dir, "started")));
  cancel.abort();
  expect((await turn).ending.reason).toBe("interrupted");
  expect(existsSync(join(repo.dir, "later"))).toBe(false);
  await prompt("Never mind");
  expect(requests[1].body.messages.map(({ role }) => role)).toEqual([
    "system",
    "user",
    "assistant",
    "tool",
    "tool",
    "assistant",
    "user",
  ]);
});

test("a sub-agent has a subset of its parent's tools, cannot nest, and passes the same gate", async () => {
  const script = oneByOne(
    call("task", { prompt: "Write it", act: true }),
    call("task", { prompt: "Nest" }),
    call("write_file", { path: "a", content: "" }),
    "Could not.",
    "Done.",
  );
  const { prompt, repo, requests } = await assistantFor(script, { mode: "normal" });
  await prompt("Delegate");
  expect(requests[0].tools).toEqual(expect.arrayContaining(requests[1].tools));
  expect(requests[3].results[0]).toContain('There is no tool "task"');
  expect(existsSync(join(repo.dir, "a"))).toBe(false);
  expect(requests[4].results).toEqual(["Could not."]);
});

test("an overflow error compacts the history and tries again", async () => {
  const overflow = {
    status: 400,
    error: { code: "context_length_exceeded", message: "maximum context length exceeded" },
  };
  const replies = oneByOne(bash("seq 3000"), bash("seq 3001"), overflow, "Done.");
  const { prompt, requests } = await assistantFor((request) =>
    request.tools.length > 0 ? replies(request) : "They counted.",
  );
  expect((await prompt("Count")).answer).toBe("Done.");
  expect(JSON.stringify(requests.at(-1).body).length).toBeLessThan(JSON.stringify(requests[2].body).length);
});

test("a bad key ends the turn with a message that names its variable", async () => {
  const { prompt } = await assistantFor(() => ({ status: 401 }));
  expect((await prompt("Go")).ending).toMatchObject({
    reason: "unavailable",
    message: expect.stringContaining("API_KEY"),
  });
});
