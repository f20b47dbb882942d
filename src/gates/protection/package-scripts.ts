// The scripts of a package.json that judge attempts are protected, while the rest of the file stays open.
import { posix } from "node:path";
import type { Candidate } from "../../core/judge.ts";
import { type Repository, readCommitted } from "../../platform/repository.ts";
import { packageScripts } from "../../toolchains/all.ts";
import type { MetricSources } from "./metric-sources.ts";
import type { PathRule } from "./paths.ts";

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
    const after = packageScripts.parseScripts(await readCommitted(repository, commit, manifest));
    const names = protectedScripts(sources, manifest, [...before.keys(), ...after.keys()]);
    const altered = names.find((name) => before.get(name) !== after.get(name));
    if (!altered) continue;
    const call = sources.scriptCalls.find(({ script }) => packageScripts.withHooks(script).includes(altered));
    return `changed the script ${altered} in ${manifest}, which is part of ${ownerOf(call?.metric)}; ${cure}`;
  }
  return undefined;
}
