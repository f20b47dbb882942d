import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { messageOf, UsageError } from "../../core/errors.ts";
import { oneLine, shellQuote } from "../../core/text.ts";
import { type Env, isFolder, isInside, pawlHome, userHome } from "../../platform/paths.ts";
import { appendLine, MEGABYTE, readText } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { journalDir, recentJournal } from "./daily-journal.ts";
import { withImports } from "./imports.ts";
import { notesPath } from "./markdown-memory.ts";

export interface TierPlace {
  workspace: Workspace;
  /** The working tree that the agent sees: in a run, its checkout. */
  root: string;
}

/** A higher priority comes first in the prompt, and is cut last. */
const TIERS = [
  { name: "soul", priority: 100, author: "person" },
  { name: "managed-policy", priority: 90, author: "person" },
  { name: "workspace", priority: 80, author: "person" },
  { name: "user", priority: 70, author: "person" },
  { name: "local", priority: 65, author: "person" },
  { name: "auto-memory", priority: 60, author: "agent" },
  { name: "markdown-memory", priority: 55, author: "agent" },
  { name: "journal", priority: 50, author: "agent" },
] as const;

interface Content {
  text: string;
  path?: string;
  /** Why there is no text. */
  absence?: string;
  cut?: boolean;
  /** About files and imports that were left out. */
  warnings?: string[];
}

export type Tier = (typeof TIERS)[number] & Content;

const LOCAL_FILES = ["PAWL.local.md", "CLAUDE.local.md", "ACECLAW.local.md"] as const;
export const WORKSPACE_FILES = [
  "PAWL.md",
  "AGENTS.md",
  "CLAUDE.md",
  "ACECLAW.md",
  ".aceclaw/ACECLAW.md",
  ".claude/CLAUDE.md",
];
const NESTED_FILES = ["PAWL.md", "AGENTS.md", "CLAUDE.md"];
const SOUL_FILES = [".pawl/SOUL.md", ".aceclaw/SOUL.md"];
const SYSTEM_POLICY = "/etc/pawl/managed-policy.md";
const LARGEST_FILE = 16 * MEGABYTE;

/** All eight, highest first. One that cannot be read says why, and stops nothing. */
export function readTiers(place: TierPlace, now = new Date()): Tier[] {
  return TIERS.map((tier) => ({ ...tier, ...orLeftOut(() => contentOf(tier.name, place, now)) }));
}

function orLeftOut(read: () => Content): Content {
  try {
    return read();
  } catch (error) {
    return { text: "", absence: messageOf(error), warnings: [`Instructions are left out: ${messageOf(error)}`] };
  }
}

function contentOf(name: Tier["name"], { workspace, root }: TierPlace, now: Date): Content {
  const inRun = isInside(workspace.storeDir, root) || !isInside(workspace.root, root);
  // Never a run's checkout: what an agent wrote there would reach later attempts as a person's word.
  const folders = inRun ? ["workspace_template", "."] : ["."];
  const inHome = (file: string, former = file) =>
    firstOf([join(pawlHome(workspace.env), file), join(userHome(workspace.env), ".aceclaw", former)]);
  const none = (file: string) => ({ text: "", absence: `no ${file}` });

  switch (name) {
    case "soul":
      return orElse(firstInside(workspace.root, folders, SOUL_FILES), () => inHome("SOUL.md")) ?? none("SOUL.md");
    case "managed-policy":
      return orElse(firstOf([SYSTEM_POLICY]), () => inHome("managed-policy.md")) ?? none("managed-policy.md");
    case "workspace":
      return ownAndShared(workspace, folders, WORKSPACE_FILES) ?? none("PAWL.md in the project");
    case "user":
      return importing(inHome("PAWL.md", "ACECLAW.md"), { env: workspace.env }) ?? none("PAWL.md in Pawl's home");
    case "local":
      return ownAndShared(workspace, folders, LOCAL_FILES) ?? none(LOCAL_FILES[0]);
    case "auto-memory":
      // Lessons vary by request, so they travel in the newest message.
      return none("lesson recalled");
    case "markdown-memory":
      return firstOf([notesPath(workspace.storeDir)]) ?? none("notes");
    case "journal": {
      if (inRun) return { text: "", absence: "left out of runs" };
      const recent = recentJournal(workspace, now);
      return recent.text ? { ...recent, path: journalDir(workspace) } : none("entry today or yesterday");
    }
  }
}

/** The instructions of a folder below the project's top, if it has any. */
export function instructionsIn(workspace: Workspace, folder: string): Content | undefined {
  return ownAndShared(workspace, [folder], NESTED_FILES);
}

/** Pawl's own file, and beside it the first of those that other agents read, which mostly repeat each other. */
function ownAndShared(workspace: Workspace, folders: string[], files: readonly string[]): Content | undefined {
  const seen = new Set<string>();
  const [own, shared] = [files.slice(0, 1), files.slice(1)].map((names) =>
    importing(firstInside(workspace.root, folders, names), workspace, seen),
  );
  if (!own?.text || !shared?.text || !shared.path || own.text === shared.text) return orElse(own, () => shared);
  const text = `${own.text}\n\n## From ${relative(workspace.root, shared.path)}\n${shared.text}`;
  return { ...own, text, warnings: [own, shared].flatMap(({ warnings = [] }) => warnings) };
}

/** `seen` holds the real paths of the files that the model has already. */
function importing(content: Content | undefined, { root, env }: { root?: string; env: Env }, seen = new Set<string>()) {
  if (!content?.path) return content;
  if (seen.has(realpathSync(content.path))) return undefined;
  const { text, warnings } = withImports(content.path, content.text, { root, home: userHome(env) }, seen);
  return { ...content, text, warnings: [...(content.warnings ?? []), ...warnings] };
}

/** A file that is empty or cannot be read hides no other. */
function orElse(first: Content | undefined, next: () => Content | undefined): Content | undefined {
  if (first?.text) return first;
  const second = next();
  const chosen = second?.text ? second : (first ?? second);
  return chosen && { ...chosen, warnings: [first, second].flatMap((content) => content?.warnings ?? []) };
}

function firstInside(root: string, folders: string[], names: readonly string[]): Content | undefined {
  return firstOf(
    folders.flatMap((folder) => names.map((name) => join(root, folder, name))),
    root,
  );
}

/** With a `root`, no link may leave it: a repository could otherwise have any file of the user's sent to the model. */
function firstOf([first, ...rest]: string[], root?: string): Content | undefined {
  if (first === undefined) return undefined;
  const path = inAnyCase(first);
  if (!path) return firstOf(rest, root);
  const content = orLeftOut(() => {
    if (root && !isInside(realpathSync(root), realpathSync(path))) {
      throw new UsageError(`${path} is a link that leaves the repository. Replace it with a copy.`);
    }
    return { path, text: readText(path, LARGEST_FILE).trim() };
  });
  return orElse(content, () => firstOf(rest, root));
}

/** The file, if it exists. An `Agents.md` that counts on macOS must count on Linux too. */
export function inAnyCase(path: string): string | undefined {
  if (existsSync(path)) return path;
  const [dir, wanted] = [dirname(path), basename(path).toLowerCase()];
  if (!isFolder(dir)) return undefined;
  const name = readdirSync(dir).find((it) => it.toLowerCase() === wanted && existsSync(join(dir, it)));
  return name && join(dir, name);
}

/** Adds a line to the local tier's file, keeps that out of git, and returns its path. */
export async function addLocalInstruction(workspace: Workspace, text: string): Promise<string> {
  const line = oneLine(text, Infinity);
  if (!line) throw new UsageError("An instruction needs a text. Say what to do, and when.");
  const { root, repository } = workspace;
  // The file in use, so that the user has one.
  const path = LOCAL_FILES.map((name) => inAnyCase(join(root, name))).find(Boolean) ?? join(root, LOCAL_FILES[0]);
  const file = basename(path);
  const { absence } = firstOf([path], root) ?? {};
  if (absence) throw new UsageError(absence);
  if (repository && !(await repository.git.succeeds(["check-ignore", "--quiet", "--no-index", "--", file]))) {
    appendLine(join(repository.commonDir, "info", "exclude"), `/${file}`);
  }
  appendLine(path, `- ${line}`);
  return path;
}

/** A warning, if git would commit the local tier's file at `path`. */
export async function warningIfCommittable({ root, repository }: Workspace, path: string): Promise<string | undefined> {
  const file = relative(root, path);
  if (!repository || (await repository.git.succeeds(["check-ignore", "--quiet", "--", file]))) return undefined;
  const tracked = await repository.git.ask(["ls-files", "--", file]);
  const untrack = tracked ? `, and run: git rm --cached ${shellQuote(file)}` : ".";
  return `${file} is for you alone, but git would commit it. Add it to .git/info/exclude${untrack}`;
}
