import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../core/errors.ts";
import { count, oneLine } from "../core/text.ts";
import { type Git, indexEntries } from "../platform/git.ts";
import type { Repository } from "../platform/repository.ts";
import { type GitSettings, readGitSettings } from "./git-settings.ts";

/** A pointer is never larger. */
const POINTER_BYTES = 1024;

/** The objects that a successful fetch left out, as `lfs.fetchexclude` makes it do. They are not asked for again. */
const excluded = new Set<string>();

/**
 * Downloads the LFS objects of `commit` that the repository lacks, as a fresh clone would. `git` has an index of that
 * commit. Returns whether it did, and the files that remain pointers because the user's settings leave them out.
 */
export async function fetchLfsObjects(repository: Repository, { lfs, sparse }: GitSettings, git: Git, commit: string) {
  if (!lfs) return { fetched: false, pointers: [] };
  const entries = (await indexEntries(git, ":(attr:filter=lfs)")).filter(({ tag }) => !(sparse && tag === "S"));
  const ids = await objectIds(
    repository,
    entries.map(({ id }) => id),
  );
  const missing = () =>
    entries.flatMap(({ id: blob, path }) => {
      const id = ids.get(blob);
      const file = id && fileOf(lfs.storage, id);
      return file && !existsSync(file) ? [{ path, file }] : [];
    });

  const wanted = lfs.download ? missing().filter(({ file }) => !excluded.has(file)) : [];
  if (wanted.length > 0) {
    await repository.git.run(["lfs", "fetch", await repository.defaultRemote(), commit]).catch((error) => {
      const files = `${count(wanted.length, "Git LFS file")} (${oneLine(wanted.map(({ path }) => path).join(", "))})`;
      throw new UsageError(
        `${repository.root} lacks the content of ${files}, and could not download it: ${oneLine(messageOf(error), 400)}
Run "git lfs fetch" where it can reach the server. To run without these files: git lfs install --local --skip-smudge`,
      );
    });
    for (const { file } of missing()) excluded.add(file);
  }
  return { fetched: wanted.length > 0, pointers: missing().map(({ path }) => path) };
}

/** Undefined unless LFS is set up and the repository's attributes name it. */
export async function lfsInUse(repository: Repository): Promise<GitSettings["lfs"]> {
  const { lfs } = await readGitSettings(repository);
  const search = ["grep", "--cached", "--quiet", "filter=lfs", "--", "*.gitattributes"];
  return lfs && (await repository.git.succeeds(search)) ? lfs : undefined;
}

/** The LFS objects of the commits that `revisions` select, as `git rev-list` reads them, and whether each is here. */
export async function lfsObjectsOf(repository: Repository, storage: string, revisions: string[]) {
  const list = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin", "--not", "--remotes"];
  const objects = await repository.git.run(list, `${revisions.join("\n")}\n`);
  const ids = await objectIds(repository, objects.split("\n").filter(Boolean));
  return [...new Set(ids.values())].map((id) => ({ id, present: existsSync(fileOf(storage, id)) }));
}

function fileOf(storage: string, id: string): string {
  return join(storage, "objects", id.slice(0, 2), id.slice(2, 4), id);
}

/** The id of the LFS object that each blob points to, for those that are pointers. */
async function objectIds({ git }: Repository, blobs: string[]): Promise<Map<string, string>> {
  if (blobs.length === 0) return new Map();
  const sizes = await git.run(["cat-file", "--batch-check=%(objectname) %(objectsize)"], `${blobs.join("\n")}\n`);
  const small = sizes.split("\n").filter((line) => Number(line.split(" ")[1]) <= POINTER_BYTES);
  const contents = await git.run(
    ["cat-file", "--batch=%(objectname) %(rest)"],
    small.map((line) => `${line}\n`).join(""),
  );
  const pointers = contents.matchAll(/^(\w+) \d+\nversion \S+\n(?:ext-.*\n)*oid sha256:([\da-f]{64})$/gm);
  return new Map([...pointers].map(([, blob = "", id = ""]) => [blob, id]));
}
