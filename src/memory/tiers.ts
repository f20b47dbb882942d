import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../core/errors.ts";
import { isInside } from "../platform/paths.ts";
import { MEGABYTE, readText } from "../platform/text-file.ts";
import type { Workspace } from "../platform/workspace.ts";

export interface TierPlace {
  workspace: Workspace;
  /** The working tree that the agent sees: in a run, its checkout. */
  root: string;
}

interface Tier {
  name: string;
  /** A higher one comes first in the prompt, and is cut last. */
  priority: number;
  /** The first of these that exists is read. */
  files(place: TierPlace): string[];
}

export interface TierFile {
  name: string;
  priority: number;
  path: string;
  /** Empty if there is a `problem`. */
  text: string;
  problem?: string;
}

const LARGEST_FILE = 16 * MEGABYTE;

const TIERS: Tier[] = [
  {
    name: "workspace",
    priority: 80,
    files: ({ root }) => ["PAWL.md", "AGENTS.md", "CLAUDE.md", "ACECLAW.md"].map((file) => join(root, file)),
  },
];

/** The instruction files that are present. One that cannot be read says why, and stops nothing. */
export function readTiers(place: TierPlace): TierFile[] {
  return TIERS.flatMap(({ name, priority, files }) => {
    const path = files(place).find((file) => existsSync(file));
    if (!path) return [];
    try {
      return { name, priority, path, text: readInstructions(path, place.root) };
    } catch (error) {
      return { name, priority, path, text: "", problem: messageOf(error) };
    }
  });
}

/** A repository, or an agent in it, could otherwise have any file of the user's sent to the model. */
function readInstructions(path: string, root: string): string {
  if (isInside(root, path) && !isInside(realpathSync(root), realpathSync(path))) {
    throw new UsageError(`${path} is a link that leaves the repository. Replace it with a copy.`);
  }
  return readText(path, LARGEST_FILE).trim();
}
