import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkedOutSubmodules } from "../../checkouts/submodules.ts";
import { UNSPLIT } from "../../platform/commits.ts";
import { Repository } from "../../platform/repository.ts";

/** The same repository, but new objects go into `dir`. So the user's own stays as it is, and may be read-only. */
export function withScratchObjects({ root, commonDir, env }: Repository, dir: string): Repository {
  const objects = join(dir, "objects");
  mkdirSync(join(objects, "info"), { recursive: true });
  writeFileSync(join(objects, "info", "alternates"), `${join(commonDir, "objects")}\n`);
  const known = readdirSync(dir);
  for (const name of readdirSync(commonDir))
    if (name !== "objects" && !known.includes(name)) symlinkSync(join(commonDir, name), join(dir, name));
  return new Repository(root, dir, env, { GIT_OBJECT_DIRECTORY: objects });
}

/**
 * A commit of the working tree as it is, with its new files, and without ignored ones or those in `leftOut`.
 * The repository must be one from `withScratchObjects`.
 */
export async function commitWorkingTree(repository: Repository, leftOut: string[]): Promise<string> {
  const index = join(repository.commonDir, "working-tree-index");
  const own = await repository.git.run(["rev-parse", "--path-format=absolute", "--git-path", "index"]);
  // Git compares the index's own time with the files' to spot edits made within the same second.
  if (existsSync(own)) cpSync(own, index, { preserveTimestamps: true });
  const git = repository.git.with({ GIT_INDEX_FILE: index });
  const excludes = leftOut.map((path) => `:(exclude,literal)${path}`);
  const listing = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
  const changed = await git.list([...listing, "--", ".", ...excludes]);
  // A nested repository is listed with a slash, and is no part of this one.
  const files = changed.filter((path) => !path.endsWith("/"));
  await git.run(
    [...UNSPLIT, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
    files.map((path) => `${path}\0`).join(""),
  );
  return repository.commitTree(await git.run([...UNSPLIT, "write-tree"]), ["HEAD"], "The working tree");
}

/** The submodules with changes that no commit of theirs holds, and so no commit of the working tree. */
export async function editedSubmodules(repository: Repository): Promise<string[]> {
  const edited: string[] = [];
  for (const [path, { git }] of await checkedOutSubmodules(repository))
    if (await git.run(["status", "--porcelain", "--untracked-files=no"])) edited.push(path);
  return edited;
}
