/** The commands whose `--json` output shows what a store holds. */
export const VIEWS = ["experiment journal up", "loop journal", "status", "memory list --all", "memory stats"];

export async function viewsOf(repo) {
  const views = Object.fromEntries(
    await Promise.all(VIEWS.map(async (view) => [view, await repo.json(view.split(" "))])),
  );
  const lessons = await Promise.all(views["memory list --all"].map(({ id }) => repo.json(["memory", "show", id])));
  return { ...views, lessons };
}
