// Which folder of the Pawl home holds a repository's store. It is named after the path at which Pawl first saw the
// repository. A random id, kept in both the git directory and the store, finds it again after a move.
import { hash, randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unlessRefused } from "../core/errors.ts";
import { type Env, namesIn, pawlHome, privateDir } from "./paths.ts";
import { writeAtomically } from "./text-file.ts";

const ID_FILE = "pawl-id";
const OWNER_FILE = "repository";

/** A store, and the repository that it belongs to. */
interface Owner {
  store: string;
  id: string;
  gitDir: string;
}

const unclaimed = new Map<string, () => void>();

export function storeNamedAfter(name: string, env: Env): string {
  return join(pawlHome(env), "workspaces", hash("sha256", name));
}

/** `gitDir` is the real path of git's common directory. */
export function storeOfRepository(gitDir: string, env: Env): string {
  const usual = storeNamedAfter(gitDir, env);
  const id = idOf(gitDir);
  const [usualOwner] = ownerOf(usual);
  if (usualOwner?.gitDir === gitDir && usualOwner.id === id) return usual;

  const owners = namesIn(dirname(usual)).flatMap((name) => ownerOf(join(dirname(usual), name)));
  const known = owners.find((owner) => owner.id === id);
  if (known?.gitDir === gitDir) return known.store;
  if (known && idOf(known.gitDir) !== id) return assign({ ...known, gitDir });

  const previous = owners.find((owner) => owner.gitDir === gitDir);
  const renamed = previous && findRenamed(previous);
  if (renamed) assign(renamed);
  // A repository that was deleted and made again in the same place keeps its lessons.
  const store = previous && !renamed ? previous.store : firstAvailable(usual, gitDir, env);
  unclaimed.set(store, () => {
    // A copy of a repository that is still in its place is a new one, like a second clone.
    const own = id && !known ? id : newId(gitDir);
    if (own) assign({ store, id: own, gitDir });
  });
  if (existsSync(join(store, "pawl.db"))) claimStore(store);
  return store;
}

/** Records whose a store is. That waits for its database, so that a command which stores nothing writes nothing. */
export function claimStore(store: string): void {
  unclaimed.get(store)?.();
  unclaimed.delete(store);
}

/** Another command may have claimed it for the same repository an instant ago. */
function firstAvailable(store: string, gitDir: string, env: Env): string {
  const isTaken = ownerOf(store).some((owner) => owner.gitDir !== gitDir);
  return isTaken ? firstAvailable(storeNamedAfter(basename(store), env), gitDir, env) : store;
}

/** After `mv app app-old` and a new clone called `app`, the store stays with `app-old`. */
function findRenamed(owner: Owner): Owner | undefined {
  const parent = dirname(dirname(owner.gitDir));
  const siblings = namesIn(parent).map((name) => join(parent, name, basename(owner.gitDir)));
  const gitDir = siblings.find((sibling) => sibling !== owner.gitDir && idOf(sibling) === owner.id);
  return gitDir ? { ...owner, gitDir } : undefined;
}

function idOf(gitDir: string): string | undefined {
  return unlessRefused(() => readFileSync(join(gitDir, ID_FILE), "utf8").trim()) || undefined;
}

/** Undefined if the repository cannot be written. */
function newId(gitDir: string): string | undefined {
  const id = randomUUID();
  return unlessRefused(() => {
    writeAtomically(join(gitDir, ID_FILE), `${id}\n`);
    return id;
  });
}

function ownerOf(store: string): Owner[] {
  const [id, gitDir] = unlessRefused(() => readFileSync(join(store, OWNER_FILE), "utf8"))?.split("\n") ?? [];
  return id && gitDir ? [{ store, id, gitDir }] : [];
}

/** A store must be found even on a disk that is read-only or full. */
function assign({ store, id, gitDir }: Owner): string {
  unlessRefused(() => writeAtomically(join(privateDir(store), OWNER_FILE), `${id}\n${gitDir}\n`));
  return store;
}
