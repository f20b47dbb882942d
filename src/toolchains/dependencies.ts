import { z } from "zod";
import { parseJson } from "../core/json.ts";
import { sections } from "./file-kinds.ts";

const packages = z.record(z.string(), z.unknown()).optional();
const npmManifest = z.object({
  dependencies: packages,
  devDependencies: packages,
  optionalDependencies: packages,
  peerDependencies: packages,
});

const all = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, name = ""]) => name);

/** The keys of TOML tables of dependencies, and tables such as `[dependencies.serde]`. */
const inTables = (text: string) => [
  ...all(sections(text, /^\[[^\]\n]*(?<!optional-)dependencies\]/), /^([\w-]+)(?:\.\w+)?\s*=/gm),
  ...all(text, /^\[[^\]\n]*dependencies\.([\w-]+)\]/gm),
];

/** The quoted requirements in Python's lists. An extra, as in `"a[b]"`, closes no list. */
const inLists = (text: string) => {
  const list = String.raw`\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]`;
  const lists = [
    ...all(text, new RegExp(`(?:dependencies|requires)${list}`, "g")),
    ...all(sections(text, /^\[(project\.optional-dependencies|dependency-groups)\]/), new RegExp(list, "g")),
  ];
  return lists
    .flatMap((items) => all(items, /"([\w.-]+)[^"]*"|'[^']*'/g).concat(all(items, /(?:^|,)\s*'([\w.-]+)/g)))
    .filter(Boolean);
};

const MANIFESTS: [name: RegExp, read: (text: string) => string[]][] = [
  [
    /(^|\/)package\.json$/,
    (text) => Object.values(parseJson(npmManifest, text.trim()) ?? {}).flatMap((names) => Object.keys(names ?? {})),
  ],
  [/(^|\/)[^/]*requirements[^/]*\.(txt|in)$/, (text) => all(text, /^\s*([A-Za-z\d][\w.-]*)/gm)],
  [/(^|\/)(pyproject\.toml|setup\.py)$/, (text) => [...inLists(text), ...inTables(text)]],
  [/(^|\/)Cargo\.toml$/, inTables],
  [/(^|\/)go\.mod$/, (text) => all(text, /^(?:require)?\s+(\S+) v\d/gm)],
  [/(^|\/)Gemfile$/, (text) => all(text, /^\s*gem ["']([^"']+)/gm)],
  [/(^|\/)pom\.xml$/, (text) => all(text, /<artifactId>([^<]+)/g)],
];

export function isManifest(path: string): boolean {
  return MANIFESTS.some(([name]) => name.test(path));
}

/** The names of the packages that a manifest asks for, without their versions. */
export function declaredDependencies(path: string, text: string): string[] {
  return MANIFESTS.flatMap(([name, read]) => (name.test(path) ? read(text) : [])).map((name) => name.toLowerCase());
}
