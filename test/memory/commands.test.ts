import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { openStore } from "./open.ts";

test("processes that write at once, with no key yet, lose nothing", async () => {
  const { place, store, add, warnings } = openStore();
  const writers = [1, 2, 3].map((n) => place.pawl(["memory", "add", `Shard ${n} is slow`, "--category", "Tool-usage"]));
  await Promise.race(writers);
  await add("Learned meanwhile");
  expect((await Promise.all(writers)).map(({ code }) => code)).toEqual([0, 0, 0]);
  expect([store.list().length, warnings]).toEqual([4, []]);
});

test("a lesson is shown and forgotten by the start of its id", async () => {
  const { place, store, add } = openStore();
  const { id } = await add("Commit \x1b[2Joften");
  expect((await place.pawl(["memory", "show", id.slice(0, 3)])).stdout).toContain("Commit often");
  await place.pawl(["memory", "forget", id.slice(0, 3)]);
  expect(store.list()).toEqual([]);
  expect(await place.json(["memory", "list", "--all"])).toMatchObject([{ id, state: "archived" }]);
});

test("after the key is lost, lessons can be exported, reviewed and signed again", async () => {
  const { place, store, add, key } = openStore();
  const lesson = await add("Commit often");
  rmSync(key);
  expect(JSON.parse((await place.pawl(["memory", "export"])).stdout)).toEqual(lesson);
  expect(await place.pawl(["memory", "verify"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Commit often"),
  });
  expect((await place.pawl(["memory", "verify", "--sign-all"])).code).toBe(0);
  expect(store.list()).toEqual([lesson]);
});
