import { join, resolve } from "node:path";
import { shellQuote } from "../core/text.ts";
import type { Repository } from "../platform/repository.ts";
import { textOrEmpty } from "../platform/text-file.ts";

/** What a checkout takes over from the user's repository, so that its files have the same bytes as theirs. */
export interface GitSettings {
  config: Map<string, string>;
  /** Files of the git directory, by path. */
  files: Record<string, string>;
  /** The names of the filters that have a clean command. */
  filters: string[];
  /** Whether the repository may lack objects, which git then fetches on demand. */
  partial: boolean;
  /** Whether checkouts hold only the folders that the user's does. */
  sparse: boolean;
  lfs: { storage: string; download: boolean } | undefined;
}

/** Set in a user's global config, these would hide an agent's edits, or refuse them. */
const FIXED = {
  "commit.gpgsign": "false",
  "core.logallrefupdates": "false",
  "core.splitindex": "false",
  "core.ignorestat": "false",
  "core.checkstat": "default",
  "core.safecrlf": "false",
  "index.version": "2",
  "index.skiphash": "false",
  "index.sparse": "false",
};

/** Without `--skip`, so that every object which the user has is used. `lfs.ts` deals with the missing ones. */
const LFS_FILTER = {
  "filter.lfs.clean": "git-lfs clean -- %f",
  "filter.lfs.smudge": "git-lfs smudge -- %f",
  "filter.lfs.process": "git-lfs filter-process",
  "lfs.skipdownloaderrors": "true",
};

export async function readGitSettings({ root, commonDir, git }: Repository): Promise<GitSettings> {
  const entries = (await git.list(["config", "--list", "-z"])).map((entry) => {
    const [key = "", ...value] = entry.split("\n");
    return [key, value.length > 0 ? value.join("\n") : "true"] as const;
  });
  const user = new Map(entries);
  const isOn = (key: string) => /^(true|yes|on|1)$/i.test(user.get(key) ?? "");
  const partial = entries.some(
    ([key]) => key === "extensions.partialclone" || (key.endsWith(".promisor") && isOn(key)),
  );
  // A full checkout of a partial clone would download all that its owner chose to leave out.
  const sparse = partial && isOn("core.sparsecheckout");

  const config = new Map(Object.entries({ ...FIXED, "core.sparsecheckout": String(sparse) }));
  config
    .set("user.name", user.get("user.name") || "Pawl")
    .set("user.email", user.get("user.email") || "pawl@localhost");
  const filters = new Set<string>();
  for (const [key, value] of user) {
    if (/^core\.(autocrlf|eol|sparsecheckoutcone)$/.test(key)) config.set(key, value);
    if (/^core\.(excludes|attributes)file$/.test(key))
      config.set(key, /^[^~]/.test(value) ? resolve(root, value) : value);
    const [, name, step] = /^filter\.(.+)\.(clean|smudge|process|required)$/s.exec(key) ?? [];
    if (!name || !step || name === "lfs") continue;
    // git-annex reads the file by its path, not from stdin, and so would store the user's copy of it.
    if (name === "annex") config.set(key, { process: "", required: "false" }[step] ?? "cat");
    else config.set(key, step === "required" || !value ? value : inUsersRepository(value, root, step));
    if (value && (step === "clean" || step === "process")) filters.add(name);
  }
  // Git ignores `clean` beside any `process`, even an empty one.
  config.delete("filter.annex.process");

  let lfs: GitSettings["lfs"];
  if (user.get("filter.lfs.clean") || user.get("filter.lfs.process")) {
    const skips = /--skip/.test(user.get("filter.lfs.process") ?? user.get("filter.lfs.smudge") ?? "");
    lfs = { storage: resolve(commonDir, user.get("lfs.storage") ?? "lfs"), download: !skips };
    for (const [key, value] of Object.entries({ ...LFS_FILTER, "lfs.storage": lfs.storage })) config.set(key, value);
    filters.add("lfs");
  }

  const files = {
    "info/attributes": textOrEmpty(join(commonDir, "info/attributes")),
    shallow: textOrEmpty(join(commonDir, "shallow")),
  };
  const patterns = sparse && resolve(root, await git.run(["rev-parse", "--git-path", "info/sparse-checkout"]));
  const all = Object.entries({ ...files, "info/sparse-checkout": patterns ? textOrEmpty(patterns) : "" });
  return {
    config,
    files: Object.fromEntries(all.filter(([, text]) => text)),
    filters: [...filters],
    partial,
    sparse,
    lfs,
  };
}

/**
 * A filter runs where the user set it up. There it finds its keys, as git-crypt and transcrypt must, and a script
 * that it names is the user's, never an agent's edit of it.
 */
function inUsersRepository(command: string, root: string, step: string): string {
  const folder = step === "process" ? shellQuote(root) : shellQuote(root).replaceAll("%", "%%");
  return `cd ${folder} || exit; unset $(git rev-parse --local-env-vars); ${command}`;
}

/** In the form of a config file, which spares a git call for each key. */
export function formatConfig(config: GitSettings["config"]): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return [...config]
    .map(([name, value]) => {
      const [, section, subsection, key] = /^([^.]+)(?:\.(.+))?\.([^.]+)$/s.exec(name) ?? [];
      return `[${section}${subsection ? ` ${quoted(subsection)}` : ""}]\n\t${key} = ${quoted(value)}\n`;
    })
    .join("");
}
