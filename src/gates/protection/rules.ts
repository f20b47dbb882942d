import { posix } from "node:path";
import type { Criteria } from "../../core/criteria.ts";
import type { Candidate } from "../../core/judge.ts";
import { oneLine } from "../../core/text.ts";
import { globMatcher, isException } from "../../platform/globs.ts";
import type { Repository } from "../../platform/repository.ts";
import { packageScripts } from "../../toolchains/all.ts";
import type { MetricSources } from "./metric-sources.ts";

export const BY_HAND = "only a commit of your own can change it";

/** The cure for a change to a protected file. */
export function howToOpen({ edit }: Criteria["settingNames"], byName = false): string {
  return edit ? `to allow it, list it ${byName ? "by name " : ""}under ${edit}` : BY_HAND;
}

/** The part of a candidate that protection looks at. */
type CandidateChange = Pick<Candidate, "base" | "commit" | "changed">;

/** What an attempt may not change. */
export interface Protection {
  /** A line each, for `validate`, the run's first lines and the prompt. */
  summary: string[];
  /** Why the candidate is rejected, and how to allow it; undefined if it is not. */
  violation(candidate: CandidateChange): Promise<string | undefined>;
  /** Sentences on changes that are allowed, but may alter how the candidate is scored. */
  flags?(candidate: CandidateChange): string[] | Promise<string[]>;
}

export interface PathRule {
  /** Its line in the summary. A rule that only closes a way around another needs none. */
  summary?: string;
  covers(path: string): boolean;
  /** Continues "changed <path>, which …" with why it is protected, and how to allow it. */
  explain(path: string): string;
}

/** Rejects a candidate that changes a path which any rule covers. The first such rule explains. */
export function pathProtection(rules: PathRule[]): Protection {
  return {
    summary: rules.flatMap((rule) => rule.summary ?? []),
    async violation({ changed }) {
      const offences = changed.flatMap((path) => {
        const rule = rules.find(({ covers }) => covers(path));
        return rule ? [{ path, rule }] : [];
      });
      const [first] = offences;
      if (!first) return undefined;
      const others = offences.length > 1 ? ` (${offences.length} protected paths changed in all)` : "";
      return `changed ${oneLine(first.path)}, which ${first.rule.explain(first.path)}${others}`;
    },
  };
}

/** `setting` is where the user gave the glob: `--protect`, or `"protect" in the doc`. */
export function globRules(globs: string[], setting: string): PathRule[] {
  const exceptions = globs.filter(isException);
  return globs
    .filter((glob) => !isException(glob))
    .map((glob) => ({
      summary: [glob, ...exceptions].join(" "),
      covers: globMatcher([glob, ...exceptions]),
      explain: () => `is protected by ${glob}; to allow it, narrow ${setting}`,
    }));
}

// The scripts of a package.json that judge attempts are protected, while the rest of the file stays open.

type Sources<Judging> = Pick<MetricSources<Judging>, "scriptCalls" | "manifests" | "committed">;

export function scriptSettingsRule({ manifests, committed }: Sources<unknown>, what: string, cure: string): PathRule {
  const settings = [...manifests.keys()].map((path) => posix.join(posix.dirname(path), packageScripts.SETTINGS));
  return {
    summary: [...manifests.keys()].some((path) => committed.has(path)) ? settings.join(", ") : undefined,
    covers: (path) => settings.includes(path),
    explain: () => `decides how ${what} runs; ${cure}`,
  };
}

function protectedScripts({ scriptCalls }: Sources<unknown>, manifest: string, names: Iterable<string>): string[] {
  const called = scriptCalls
    .filter((call) => call.manifest === manifest)
    .flatMap(({ script }) => packageScripts.withHooks(script));
  return [...names].filter((name) => /^(pre|post)?metric:/.test(name) || called.includes(name));
}

export function scriptSummary(sources: Sources<unknown>): string[] {
  return [...sources.manifests].flatMap(([manifest, scripts]) => {
    const names = protectedScripts(sources, manifest, scripts.keys());
    const scriptNoun = names.length > 1 ? "scripts" : "script";
    return names.length > 0
      ? [`in ${manifest}, the ${scriptNoun} ${names.join(", ")}, with any pre and post hooks`]
      : [];
  });
}

export async function scriptViolation<Judging>(
  sources: Sources<Judging>,
  repository: Repository,
  { commit, changed }: Candidate,
  ownerOf: (judging: Judging | undefined) => string,
  cure: string,
): Promise<string | undefined> {
  for (const [manifest, before] of sources.manifests) {
    if (!changed.includes(manifest)) continue;
    const after = packageScripts.parseScripts(await repository.read(commit, manifest));
    const names = protectedScripts(sources, manifest, [...before.keys(), ...after.keys()]);
    const altered = names.find((name) => before.get(name) !== after.get(name));
    if (!altered) continue;
    const call = sources.scriptCalls.find(({ script }) => packageScripts.withHooks(script).includes(altered));
    return `changed the script ${altered} in ${manifest}, which is part of ${ownerOf(call?.metric)}; ${cure}`;
  }
  return undefined;
}
