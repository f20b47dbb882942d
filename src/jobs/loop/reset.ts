import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Lesson } from "../../core/lesson.ts";
import { toSkillbook } from "../../memory/formats/skillbook.ts";
import type { Lessons } from "../../memory/lesson-store.ts";
import type { Repository } from "../../platform/repository.ts";
import { archiveRun, timeStamp } from "../../runs/record/cleanup.ts";
import { branchOf, runNameOf } from "../../runs/record/records.ts";
import type { RunStore } from "../../runs/record/run-store.ts";
import type { LoopPaths } from "./open.ts";
import { openTemplateWorkspace, WORKSPACE } from "./template.ts";

export interface Archive {
  dir: string;
  /** What the run is called from now on, if there was one. */
  run?: string;
  lessons: number;
}

/** Moves a loop's work and lessons out of the way, deleting nothing. Undefined if there was nothing to move. */
export async function resetLoop(place: LoopPaths, store: RunStore, lessons: Lessons): Promise<Archive | undefined> {
  return store.whileLocked(runNameOf(place.prompt), async () => {
    const archive = await archiveLoop(place, store, lessons);
    if (place.templated) await openTemplateWorkspace(place.folder, place.workspace.env);
    return archive;
  });
}

async function archiveLoop(place: LoopPaths, store: RunStore, lessons: Lessons): Promise<Archive | undefined> {
  const name = runNameOf(place.prompt);
  const workspaceDir = join(place.folder, WORKSPACE);
  const hasWorkspace = place.templated && existsSync(workspaceDir);
  const hasRun = store.run(name)?.kind === "loop";
  const own = lessons.list().filter((lesson) => belongsTo(lesson, name, place.skillbook));
  if (!hasWorkspace && !hasRun && own.length === 0 && !existsSync(place.skillbook)) return undefined;

  let stamp = timeStamp();
  while (existsSync(join(place.logs, stamp))) stamp += "+";
  const [dir, archived] = [join(place.logs, stamp), `${name}-${stamp}`];
  if (!place.templated && place.workspace.repository) await renameRefs(place.workspace.repository, name, archived);
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, "skillbook.json"), `${JSON.stringify(toSkillbook(own), null, 2)}\n`);
  if (existsSync(place.skillbook)) renameSync(place.skillbook, join(dir, "imported-skillbook.json"));
  if (hasWorkspace) renameSync(workspaceDir, join(dir, WORKSPACE));
  for (const { id } of own) lessons.shelve(id, `set aside by loop reset, to ${dir}`);
  if (hasRun) archiveRun(store, name, archived);
  return { dir, run: hasRun ? archived : undefined, lessons: own.length };
}

function belongsTo({ source, pinned }: Lesson, run: string, skillbook: string): boolean {
  if (pinned) return false;
  if (source.kind === "import") return source.file === skillbook || source.file === basename(skillbook);
  return source.kind === "reflector" && source.run === run;
}

/** In the user's own repository the work is the branch and the attempts' refs. */
async function renameRefs(repository: Repository, name: string, to: string): Promise<void> {
  const { git } = repository;
  if (await repository.tipOf(branchOf(name))) await git.run(["branch", "--move", branchOf(name), branchOf(to)]);
  const refs = await git.run(["for-each-ref", "--format=%(refname:lstrip=-1) %(objectname)", `refs/pawl/${name}/`]);
  const moves = refs
    .split("\n")
    .filter(Boolean)
    .map((entry) => `create refs/pawl/${to}/${entry}\ndelete refs/pawl/${name}/${entry}\n`);
  await git.run(["update-ref", "--stdin"], moves.join(""));
}
