// What a command leaves in a temporary folder must reach no later one, or a result that is stored there passes for a gain.

import { lstatSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import type { CheckoutConfig } from "../core/criteria.ts";
import { isInsideAny, removeFolder, shortTempDir, statOf } from "../platform/paths.ts";
import { followLinks } from "../sandbox/places.ts";
import type { Executor } from "./executor.ts";

export const SYSTEM_TEMPS = ["/tmp", "/var/tmp"];
/** Where a command finds the real folder, inside the one that stands in for it. */
export const ORIGINAL = ".pawl-original";
/** Bubblewrap takes 9,000 arguments. */
const MOST_LINKS = 1000;

/** The arguments of bubblewrap for one mount or link. The last is its place. */
export type Mount = string[];

/** Gives each command a `$TMPDIR` of its own, which goes when the command does. */
export function withFreshTemp(executor: Executor): Executor {
  return {
    ...executor,
    start(command, options) {
      const TMPDIR = shortTempDir(options.env);
      const others = ["TMP", "TEMP"].filter((name) => options.env[name]).map((name) => [name, TMPDIR]);
      const child = executor.start(command, {
        ...options,
        env: { ...options.env, TMPDIR, ...Object.fromEntries(others) },
      });
      const exited = child.exited.finally(() => removeFolder(TMPDIR).catch(() => {}));
      exited.catch(() => {}); // Callers read the output first and await this afterwards.
      return { ...child, exited };
    },
  };
}

/**
 * The same for code that names `/tmp` or `/var/tmp` itself. A command gets empty ones, with links to what they held when
 * the run began, such as data and sockets. The result gives the mounts for a command, from all the texts that may hold paths.
 */
export function freshSystemTemps({ setup, build }: CheckoutConfig, writable: string[], warn: (text: string) => void) {
  const folders = [...new Set(SYSTEM_TEMPS.map((path) => followLinks(path)))].filter((folder) => {
    if (!isRealFolder(folder) || isInsideAny(writable, folder)) return false;
    const made = entriesNamed(folder, [setup ?? "", build ?? ""]).find((path) => !isRealFolder(path));
    if (made) warn(`The set-up or build names ${made}, so all commits share ${folder}. Use a path in the checkout.`);
    return !made;
  });
  const present = folders.map((folder) => readdirSync(folder).filter((name) => !name.startsWith("pawl-")));

  return (texts: string[]): Mount[] =>
    folders.flatMap((folder, index) => {
      const named = entriesNamed(folder, texts);
      // These keep their real paths, and so the mounts inside them hold.
      const mounted = named.filter(isRealFolder);
      // Pawl may ask for a file that does not exist yet.
      const asked = named.map((path) => basename(path)).filter((name) => name.startsWith("pawl-"));
      const linked = [...asked, ...(present[index] ?? [])].filter(
        (name) => name !== ORIGINAL && !mounted.includes(join(folder, name)),
      );
      return [
        ["--tmpfs", folder],
        ["--bind", folder, join(folder, ORIGINAL)],
        ...mounted.flatMap((path) => [
          ["--bind", path, path],
          ["--tmpfs", join(folder, ORIGINAL, basename(path))],
        ]),
        ...linked.slice(0, MOST_LINKS).map((name) => ["--symlink", join(ORIGINAL, name), join(folder, name)]),
      ];
    });
}

/** A text may be one path, which can hold any character, or have paths among its words. */
function entriesNamed(folder: string, texts: string[]): string[] {
  const names = texts.flatMap((text) =>
    text.split(`${folder}/`).flatMap((rest, index, parts) => {
      if (index === 0 || /[\w.-]$/.test(parts[index - 1] ?? "")) return [];
      const whole = rest.split("/")[0] ?? "";
      return isRealFolder(join(folder, whole)) ? whole : (whole.split(/[\s'"`:;,|&<>()]/)[0] ?? "");
    }),
  );
  return [...new Set(names)].filter((name) => !/^\.{0,2}$/.test(name)).map((name) => join(folder, name));
}

function isRealFolder(path: string): boolean {
  return statOf(path, lstatSync)?.isDirectory() ?? false;
}
