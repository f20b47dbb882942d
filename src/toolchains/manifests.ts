/** The first group of each match. */
export function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, name = ""]) => name);
}

/** The sections of a TOML or INI file that match, without comments and blank lines. */
export function sections(text: string, wanted: RegExp): string {
  const lines = text.split("\n").map((line) => line.trim());
  const all = lines
    .filter((line) => line && !/^[#;]/.test(line))
    .join("\n")
    .split(/\n(?=\[[^,\n]*\](?:\s*#.*)?$)/m);
  return all.filter((section) => wanted.test(section)).join("\n");
}

/** The keys of TOML tables of dependencies, and tables such as `[dependencies.serde]`. */
export const inTables = (text: string) => [
  ...captures(sections(text, /^\[[^\]\n]*(?<!optional-)dependencies\]/), /^([\w-]+)(?:\.\w+)?\s*=/gm),
  ...captures(text, /^\[[^\]\n]*dependencies\.([\w-]+)\]/gm),
];
