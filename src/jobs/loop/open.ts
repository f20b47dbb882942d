import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../../core/errors.ts";
import type { Messages } from "../../core/reporter.ts";
import { count } from "../../core/text.ts";
import { importFile } from "../../memory/formats/import.ts";
import { LessonStore } from "../../memory/lesson-store.ts";
import type { Env } from "../../platform/paths.ts";
import { requireRepository } from "../../platform/repository.ts";
import { findWorkspace, type Workspace } from "../../platform/workspace.ts";
import { withAceSettings } from "./ace-settings.ts";
import { readPrompt } from "./brief.ts";
import { type LoopSettings, loopJob } from "./job.ts";
import { openTemplateWorkspace, resultsFolderIn, TEMPLATE } from "./template.ts";

/** Readies a loop's folder for a run: its repository, and the lessons of a skillbook that lies there. */
export async function openLoop(
  place: LoopPaths,
  settings: LoopSettings & { learn?: boolean },
  env: Env,
  report: Messages,
) {
  if (Boolean(settings.reference) !== Boolean(settings.sameOutput))
    throw new UsageError(
      "--reference and --same-output go together: one prints the results to match, the other yours.",
    );
  // A missing prompt is refused before a workspace is made.
  if (!settings.plan) readPrompt(place.prompt);
  const repository = place.templated
    ? await openTemplateWorkspace(place.folder, env)
    : await requireRepository(place.workspace.root, env);
  const job = loopJob(place.prompt, settings, repository);
  if (settings.learn !== false && existsSync(place.skillbook)) await importSkillbook(place, report);
  return {
    job: place.templated ? { ...job, resultsFolder: resultsFolderIn(repository) } : job,
    repository,
    workspace: place.workspace,
  };
}

async function importSkillbook({ workspace, skillbook }: LoopPaths, report: Messages): Promise<void> {
  const store = new LessonStore(workspace, report.warn);
  const { added } = await importFile(store, skillbook).finally(() => store.close());
  if (added > 0) report.say(`Imported ${count(added, "lesson")} from ${skillbook}`);
}

const DEFAULT_PROMPT = "prompt.md";

/** Where a task loop's files are. */
export interface LoopPaths {
  prompt: string;
  /** Holds `.env.ace` and, if `templated`, `workspace_template/`. */
  folder: string;
  templated: boolean;
  /** Its environment has the settings of `.env.ace`, keys included. */
  workspace: Workspace;
  skillbook: string;
  logs: string;
}

export async function findLoop(
  given: string | undefined,
  cwd: string,
  env: Env,
  warn: (text: string) => void,
): Promise<LoopPaths> {
  const here = await findWorkspace(cwd, env);
  const defaults = [cwd, here.root].map((dir) => join(dir, DEFAULT_PROMPT));
  const named = given === undefined ? (defaults.find(existsSync) ?? join(cwd, DEFAULT_PROMPT)) : resolve(cwd, given);
  const prompt = existsSync(named) ? join(realpathSync(dirname(named)), basename(named)) : named;
  const holding = (name: string, dirs: string[]) => dirs.find((dir) => existsSync(join(dir, name)));
  const withTemplate = holding(TEMPLATE, [dirname(prompt), cwd]);
  const folder = withTemplate ?? holding(".env.ace", [dirname(prompt), cwd]) ?? here.root;
  const settings = withAceSettings(folder, env, warn);
  const data = resolve(folder, settings.ACE_DEMO_DATA_DIR || ".data");
  return {
    prompt,
    folder,
    templated: withTemplate !== undefined,
    workspace: { ...(withTemplate ? await findWorkspace(withTemplate, env) : here), env: settings },
    skillbook: join(data, "skillbooks", "skillbook.json"),
    logs: join(data, "logs"),
  };
}
