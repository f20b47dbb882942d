import { expect, test, vi } from "vitest";
import { memoize } from "../../src/core/memoize.ts";

test("a failure is asked again, and a result is not", async () => {
  const find = vi.fn().mockRejectedValueOnce(new Error("busy")).mockResolvedValue("tree");
  const treeOf = memoize(find);
  await expect(treeOf("a")).rejects.toThrow("busy");
  expect([await treeOf("a"), await treeOf("a")]).toEqual(["tree", "tree"]);
  expect(find).toHaveBeenCalledTimes(2);
});
