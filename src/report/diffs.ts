import { basename } from "node:path";
import { wholeCharacters } from "../core/text.ts";
import type { Git } from "../platform/git.ts";
import type { FinishedAttempt } from "../runs/record/records.ts";
import type { Diff, FileDiff, Sanitize } from "./report.ts";

const FILES_PER_CHANGE = 30;
const LINES_PER_FILE = 400;
const LINE_LENGTH = 300;
const PATCHES = 100;
const CHARACTERS = 600_000;
const PATCHES_PER_CALL = 20;

/** Git takes a file past the threshold for binary, and so never reads it. */
const DIFF_TREE = ["-c", "core.bigFileThreshold=1m", "-c", "core.quotePath=false", "diff-tree", "-r", "--no-renames"];

type CommitRange = Pick<FinishedAttempt, "base" | "commit">;

/** The diffs by commit. The first changes get their lines; once the report is full, the rest name their files. */
export async function readDiffs(git: Git, changes: CommitRange[], sanitize: Sanitize): Promise<Map<string, Diff>> {
  const listed = await listFiles(git, changes);
  const diffs = new Map<string, Diff>();
  const present = changes.filter(({ commit }) => listed.has(commit));
  let patches = new Map<string, string[]>();
  let room = CHARACTERS;
  for (const [index, change] of present.entries()) {
    if (index % PATCHES_PER_CALL === 0) {
      const batch = room > 0 && index < PATCHES ? present.slice(index, index + PATCHES_PER_CALL) : [];
      patches = await readPatches(git, batch, listed);
    }
    const all = listed.get(change.commit) ?? [];
    const files = all.slice(0, FILES_PER_CHANGE);
    for (const file of files.filter(({ omitted }) => !omitted)) {
      const patch = room > 0 ? patches.get(`${change.commit} ${file.path}`)?.shift() : undefined;
      if (patch === undefined) file.omitted = "not shown, to keep the report small";
      else if (patch === "") file.omitted = "no line changed";
      else file.lines = sanitize(patch).split("\n").map(shortened);
      room -= file.lines.join("\n").length;
    }
    for (const file of files) file.path = sanitize(file.path);
    const total = (side: "added" | "removed") => all.reduce((sum, file) => sum + file[side], 0);
    diffs.set(change.commit, { added: total("added"), removed: total("removed"), fileCount: all.length, files });
  }
  return diffs;
}

function diffTree(git: Git, changes: CommitRange[], args: string[]): Promise<string | undefined> {
  const input = changes.map(({ commit, base }) => `${commit} ${base}\n`).join("");
  return git.ask([...DIFF_TREE, "--stdin", ...args], input);
}

/** One call for all changes. Git prints each commit's id and then its files, and skips a commit that it lacks. */
async function listFiles(git: Git, changes: CommitRange[]): Promise<Map<string, FileDiff[]>> {
  const output = await diffTree(git, changes, ["--always", "--numstat", "-z"]);
  const listed = new Map<string, FileDiff[]>();
  let files: FileDiff[] = [];
  for (const field of output?.split("\0") ?? []) {
    const [, added, removed, path] = /^(\S+)\t(\S+)\t(.*)$/s.exec(field) ?? [];
    if (path === undefined) {
      files = [];
      listed.set(field, files);
    } else {
      const file = { path, added: Number(added) || 0, removed: Number(removed) || 0, lines: [] };
      files.push({ ...file, omitted: added === "-" ? "binary, or over 1 MB" : reasonToOmit(file) });
    }
  }
  return listed;
}

function reasonToOmit({ path, added, removed }: FileDiff): string | undefined {
  if (/^\.env($|\.)/.test(basename(path))) return "not shown, as it may hold secrets";
  return added + removed > LINES_PER_FILE ? "too long to show" : undefined;
}

/** Each file's hunks, by commit and path. Two names that are not UTF-8 may read alike, so there is a list for each. */
async function readPatches(git: Git, changes: CommitRange[], listed: Map<string, FileDiff[]>) {
  const filesOf = ({ commit }: CommitRange) => listed.get(commit) ?? [];
  const shown = (change: CommitRange) =>
    filesOf(change).filter(({ omitted }, index) => !omitted && index < FILES_PER_CHANGE);
  const read = (some: CommitRange[], files: FileDiff[]) =>
    diffTree(git, some, ["--patch", "--no-prefix", "--", ...files.map(pathspecOf)]);
  // Most changes are shown whole, and share one call.
  const whole = changes.filter((change) => shown(change).length === filesOf(change).length);
  const outputs = whole.length > 0 ? [await read(whole, [])] : [];
  for (const change of changes) {
    if (!whole.includes(change) && shown(change).length > 0) outputs.push(await read([change], shown(change)));
  }

  const patches = new Map<string, string[]>();
  for (const output of outputs.join("\n").split(/\n(?=[\da-f]{40,64}\ndiff --git )/)) {
    const [commit = "", ...sections] = output.split("\ndiff --git ");
    for (const section of sections) {
      const key = `${commit.trim()} ${pathOfHeading(section.slice(0, section.indexOf("\n")))}`;
      const start = section.indexOf("\n@@ ");
      const hunks = start < 0 ? "" : section.slice(start + 1);
      const earlier = patches.get(key) ?? [];
      // A file that became a link comes as two sections under the same heading.
      patches.set(key, key.includes("\ufffd") ? [...earlier, hunks] : [[...earlier, hunks].join("\n")]);
    }
  }
  return patches;
}

/** An argument cannot hold a byte that is not UTF-8, so a wildcard stands for it. */
function pathspecOf({ path }: FileDiff): string {
  return `:(top)${path.replace(/[\\*?[]/g, "\\$&").replaceAll("\ufffd", "*")}`;
}

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** A heading has the path twice, quoted as in C if it is unusual. */
function pathOfHeading(heading: string): string {
  const path = heading.slice(0, (heading.length - 1) / 2);
  if (!path.startsWith('"')) return path;
  return path.slice(1, -1).replace(/\\(\d{3}|.)/g, (_, code: string) => {
    return code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code);
  });
}

function shortened(line: string): string {
  return line.length > LINE_LENGTH ? `${wholeCharacters(line.slice(0, LINE_LENGTH))}…` : line;
}
