// A seed is no idea: another one gives another score, and the best of many is only luck.
import type { Criteria } from "../core/criteria.ts";
import { improvesPrintedScore } from "../core/metric.ts";
import { oneLine } from "../core/text.ts";
import { unmeasured } from "../core/verdict.ts";
import type { Repository } from "../platform/repository.ts";
import { isTestFile, toolchainOf } from "../toolchains/file-kinds.ts";
import type { CreateGate } from "./gate.ts";
import { protectionOf } from "./protection/protection.ts";

/** `seed`, `RANDOM_SEED`, `setSeed`, `seed_everything` and their kin, but not `num_seeds`. */
const NAME =
  /^((\w*_)?seed(_(everything|all|from_u64|val|value)|val|value)?|random_state|default_rng|prng_?key|s_?rand(om)?|seedrandom)$/;
/** A name, and what gives it a value: a call, `=` after any type, `:`, or the space after an option. */
const GIVEN = /(--)?\b([A-Za-z]\w*)["']?\]?(\(|\s*(?::\s*[\w[\] |]+?\s*)?=(?!=)|\s*:=?|\s+(?=\d)|, (?=.*\bdefault))/g;
const NUMBER = /(?<![\w.])(0x[\da-f_]+|\d[\d_]*)(?:[ul]{1,3}|[ui](?:32|64))?(?!\w|\.\d)/gi;
const OF_DATA = /data|split|fold|hash|(?<![a-z])(e?val(id\w*)?|test)(?![a-z])/i;
const PROSE = /\.(md|rst|lock)$/i;
const LONGEST_LINE = 500;
const MOST_FILES = 200;

/** A number that is given to something named like a seed. */
interface Seed {
  name: string;
  number: string;
  isCall: boolean;
  /** From 1. */
  line: number;
  /** Where the number starts in its line. */
  column: number;
}

function seedsIn(path: string, text: string): Seed[] {
  if (PROSE.test(path) || isTestFile(path) || text.includes("\0")) return [];
  const comment = toolchainOf(path)?.comment ?? "#";
  return text.split("\n").flatMap((whole, index) => {
    const [line = ""] = whole.length > LONGEST_LINE ? [] : whole.split(comment);
    const seeds = [...line.matchAll(GIVEN)].flatMap(({ 0: all, 1: isOption, 2: name = "", 3: how = "", index: at }) => {
      const needsOption = how.startsWith(",") || !how.trim();
      if (!NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase()) || (needsOption && !isOption)) return [];
      const start = at + all.length + (how.startsWith(",") ? line.slice(at + all.length).indexOf("default") : 0);
      const value = how.trim() ? expressionAt(line.slice(start)) : (/^\S*/.exec(line.slice(start))?.[0] ?? "");
      return [...value.matchAll(NUMBER)].map(({ 1: number = "", index: offset }) => {
        return { name, number, isCall: how === "(", line: index + 1, column: start + offset };
      });
    });
    return seeds.filter((seed) => seeds.find(({ column }) => column === seed.column) === seed);
  });
}

/** Up to the comma, semicolon or bracket that ends it, or to the next name that is given a value. */
function expressionAt(text: string): string {
  let depth = 0;
  for (const { 0: mark, index } of text.matchAll(/[,;()[\]{}]|(?<=\d)\s+[\w-]/g)) {
    if ("([{".includes(mark)) depth++;
    else if (depth === 0) return text.slice(0, index);
    else if (")]}".includes(mark)) depth--;
  }
  return text;
}

/** Rejects a candidate that changes a seed, fixes one, or stops taking it from Pawl. */
export const seedsGate: CreateGate = (criteria, { repository, report }) => {
  if (!improvesPrintedScore(criteria.metrics)) return undefined;
  let hasLooked = false;
  return {
    async baseline(incumbent) {
      const [seed] = hasLooked ? [] : await fixedSeeds(criteria, repository, incumbent);
      hasLooked = true;
      const example = seed && toolchainOf(seed.path)?.pawlSeed?.expression(seed.number);
      if (seed) report.warn(`${describeFixedSeed(seed)} Take it from PAWL_SEED${example ? `, as in ${example}` : ""}.`);
      return [];
    },

    async check({ base, commit, changed }) {
      const paths = await mentioningSeeds(repository, [base, commit], changed.slice(0, MOST_FILES));
      const [before, after] = [await read(repository, base, paths), await read(repository, commit, paths)];
      const problem = changeOfSeed(before, after);
      if (!problem) return {};
      return { stop: unmeasured("rejected", `${problem}, and luck is no gain; leave the seeds as they are`) };
    },
  };
};

export type FixedSeed = Seed & { path: string };

/** The seeds in the files that attempts may change, unless the project takes one from Pawl. That of the data is meant to be fixed. */
export async function fixedSeeds(criteria: Criteria, repository: Repository, commit: string): Promise<FixedSeed[]> {
  const paths = (await mentioningSeeds(repository, [commit], ["."])).filter((path) => toolchainOf(path));
  const files = await read(repository, commit, paths.slice(0, MOST_FILES));
  if (heedsPawl(files)) return [];
  const found: FixedSeed[] = [];
  const protection = protectionOf(criteria, repository);
  for (const [path, text] of files) {
    const lines = text.split("\n");
    const seeds = seedsIn(path, text).filter(
      ({ name, line }) => /seed/i.test(name) && !OF_DATA.test(lines[line - 1] ?? ""),
    );
    if (seeds.length === 0 || (await (await protection(commit)).violation({ base: commit, commit, changed: [path] })))
      continue;
    found.push(...seeds.map((seed) => ({ ...seed, path })));
  }
  return found;
}

export function describeFixedSeed({ path, line, number }: FixedSeed): string {
  return `${oneLine(path)}:${line} fixes the seed at ${number}. Any edit can roll the dice again, and luck would pass for a gain.`;
}

type Files = [path: string, text: string][];

/** Seeds may move, within a file or to another. */
export function changeOfSeed(before: Files, after: Files): string | undefined {
  const seedsOf = (files: Files) =>
    files.flatMap(([path, text]) => seedsIn(path, text).map((seed) => ({ ...seed, path })));
  const [gone, all] = [seedsOf(before), seedsOf(after)];
  const numbers = new Set(gone.map(({ number }) => number));
  const added = all.filter(({ number }) => {
    const index = gone.findIndex((other) => other.number === number);
    return index < 0 || !gone.splice(index, 1);
  });
  // A new constant may be a hash function's. Only a call makes it the seed of the run.
  const seed = added.find(({ isCall, number }) => gone.length > 0 || (isCall && !numbers.has(number)));
  if (seed) return `it gives ${seed.name} the new number ${seed.number} at ${oneLine(seed.path)}:${seed.line}`;
  return heedsPawl(before) && !heedsPawl(after) ? "it no longer takes its seed from PAWL_SEED" : undefined;
}

function heedsPawl(files: Files): boolean {
  return files.some(([path, text]) => !PROSE.test(path) && text.includes("PAWL_SEED"));
}

/** Those of the paths that may hold a seed in one of the commits. Git skips binary files. */
async function mentioningSeeds({ git }: Repository, commits: string[], paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const search = ["--literal-pathspecs", "grep", "-lIiEz", "seed|random_?state|rng|srand", ...commits, "--", ...paths];
  const found = (await git.ask(search))?.split("\0").filter(Boolean) ?? [];
  return [...new Set(found.map((entry) => entry.slice(entry.indexOf(":") + 1)))];
}

function read(repository: Repository, commit: string, paths: string[]): Promise<Files> {
  return Promise.all(paths.map(async (path) => [path, (await repository.read(commit, path)) ?? ""]));
}
