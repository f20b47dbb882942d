import { realpathSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { captures } from "../../core/text.ts";
import { expandHome, isFile, isInside } from "../../platform/paths.ts";
import { readText } from "../../platform/text-file.ts";

const MOST_HOPS = 5;
const CODE = /^ *(`{3,}|~{3,}).*?(^ *\1|(?!.))|`[^`\n]+`/gms;
const MENTION = /(?<=^|[\s(])@((?:\\ |\S){1,1000})/g;

export interface ImportScope {
  home: string;
  /** No import may leave this folder. The user's own files have no such limit. */
  root?: string;
}

/** An instruction file followed by the files that it imports with `@path`, each once. */
export function withImports(path: string, text: string, { home, root }: ImportScope, seen: Set<string>) {
  const parts = [text];
  const warnings: string[] = [];
  seen.add(realpathSync(path));

  function follow(from: string, content: string, hops: number): void {
    for (const written of captures(content.replace(CODE, ""), MENTION)) {
      const name = expandHome(written.replaceAll("\\ ", " "), home);
      // A word that names no file is a person's handle or a package.
      const file = [name, name.replace(/(#.*|[.,;:!?)]+)$/, "")].map((it) => resolve(dirname(from), it)).find(isFile);
      if (!file || seen.has(realpathSync(file))) continue;
      const real = realpathSync(file);
      seen.add(real);
      try {
        if (root && !isInside(realpathSync(root), real)) throw new Error("it is outside the project.");
        if (hops === MOST_HOPS) throw new Error(`imports go at most ${MOST_HOPS} files deep.`);
        const imported = readText(real).trim();
        parts.push(`## Imported from ${relative(dirname(path), file)}\n${imported}`);
        follow(file, imported, hops + 1);
      } catch (error) {
        warnings.push(`${from}: @${written} was not imported: ${messageOf(error)}`);
      }
    }
  }

  follow(path, text, 0);
  return { text: parts.join("\n\n"), warnings };
}
