import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { CheckoutConfig, GeneratorFiles } from "../core/criteria.ts";
import { UsageError } from "../core/errors.ts";
import { GENERATORS_FOLDER } from "../core/generator.ts";
import { isFolder, removeTree } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import { writeWithFolders } from "../platform/text-file.ts";
import { CACHES, isBytecode, isMarkedCache } from "../toolchains/file-kinds.ts";

const MOST_KILOBYTES = 256;
const FOLDER = new RegExp(`\\${GENERATORS_FOLDER}/\\w[\\w.-]*`, "g");

/** The generators that these commands name, by folder. Undefined if there are none. */
export function readGenerators(root: string, commands: string[]): CheckoutConfig["generators"] {
  const named = commands.flatMap((command) => command.match(FOLDER) ?? []);
  const folders = named.filter((folder) => isFolder(join(root, folder)));
  return folders.length > 0 ? Object.fromEntries(folders.map((dir) => [dir, readSources(join(root, dir))])) : undefined;
}

/** Its text files, without what running it has built. */
function readSources(folder: string): GeneratorFiles {
  const files: GeneratorFiles = {};
  let left = MOST_KILOBYTES * 1024;
  function visit(inner: string): void {
    for (const entry of readdirSync(join(folder, inner), { withFileTypes: true })) {
      const path = join(inner, entry.name);
      const place = join(folder, path);
      if (CACHES.includes(entry.name) || isBytecode(path)) continue;
      if (entry.isDirectory() && !isMarkedCache(place)) visit(path);
      const bytes = entry.isFile() ? readFileSync(place) : undefined;
      if (!bytes || bytes.includes(0)) continue;
      left -= bytes.length;
      if (left < 0)
        throw new UsageError(`${folder} holds over ${MOST_KILOBYTES} KB of text. Have it generate its data.`);
      files[path] = bytes.toString();
    }
  }
  visit("");
  return files;
}

export function writeGenerator(folder: string, files: GeneratorFiles): void {
  for (const [path, text] of Object.entries(files)) {
    writeWithFolders(join(folder, path), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
}

/** As copies for a checkout. One that the user has committed is there already. */
export async function generatorCopies({ git }: Repository, { generators = {} }: CheckoutConfig) {
  const copies = [];
  for (const [path, files] of Object.entries(generators)) {
    if (await git.ask(["ls-tree", "HEAD", "--", path])) continue;
    const create = (checkout: string) => {
      removeTree(join(checkout, path));
      writeGenerator(join(checkout, path), files);
    };
    copies.push({ path, stamp: hash("sha256", JSON.stringify(files)), create });
  }
  return copies;
}

/** The folder for a run's next generator, and that of its last one if it has had any. */
export function generatorFolders(root: string, name: string): { next: string; last?: string } {
  const folders = Array.from({ length: 100 }, (_, n) => `${GENERATORS_FOLDER}/${name}${n > 0 ? `-${n + 1}` : ""}`);
  const unused = folders.findIndex((path) => !existsSync(join(root, path)));
  return { next: folders[unused] ?? "", last: folders[unused - 1] };
}
