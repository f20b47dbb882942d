import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { loadConfig } from "../../platform/config.ts";
import { expandHome, isFile, isFolder, userHome } from "../../platform/paths.ts";
import { readTextIfIntact } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { experimentFolders } from "./doc.ts";
import { splitDoc } from "./frontmatter.ts";

/** Where new docs go. */
export function planDirectory(workspace: Workspace): string {
  return folderAt(workspace, loadConfig(workspace).experiment?.plan_directory ?? ".pawl/experiments");
}

/** The project's docs or, if it has none, those in the user's home; and the project's folders that were searched. */
export function discoverDocs(workspace: Workspace): { docs: string[]; searched: string[] } {
  const config = loadConfig(workspace);
  if (config.experiment?.plan_directory) {
    const folder = planDirectory(workspace);
    return { docs: docsIn(folder), searched: [folder] };
  }
  const folders = experimentFolders(workspace);
  const [project, home] = [folders.slice(0, 2), folders.slice(2)];
  const plans = folderAt(workspace, config.plan?.plan_directory ?? "docs/plans");
  const docs = [...new Set([...project.flatMap(docsIn), ...docsIn(plans).filter(isOfKindExperiment)])];
  return { docs: docs.length > 0 ? docs : home.flatMap(docsIn), searched: [...project, plans] };
}

function folderAt({ root, env }: Workspace, path: string): string {
  return resolve(root, expandHome(path, userHome(env)));
}

function docsIn(folder: string): string[] {
  if (!isFolder(folder)) return [];
  return readdirSync(folder)
    .filter((name) => /^(?!\.|readme\.md$).+\.md$/i.test(name))
    .sort()
    .map((name) => join(folder, name))
    .filter(isFile);
}

/** Matched as text, so that a doc with a slip elsewhere is still found, and the slip then reported. */
function isOfKindExperiment(file: string): boolean {
  const head = splitDoc(readTextIfIntact(file) ?? "")?.head ?? "";
  return /^["']?kind["']?\s*:\s*["']?experiment["']?\s*(#.*)?$/im.test(head);
}
