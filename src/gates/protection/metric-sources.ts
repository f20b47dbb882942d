import { posix } from "node:path";
import type { Repository } from "../../platform/repository.ts";
import {
  type Mention,
  mentionsOf,
  type ScriptCall,
  type SimpleCommand,
  scriptCallOf,
  simpleCommands,
} from "../../shell/referenced-paths.ts";
import { packageScripts } from "../../toolchains/all.ts";

/** What the metrics of an experiment are made of, in one commit. */
export interface MetricSources<Metric> {
  /** Every path in the commit. */
  committed: Set<string>;
  /** `first` if no command ran before it, which could have made the file. */
  mentions: (Mention & { metric: Metric; first: boolean })[];
  /** All simple commands, those of package scripts too. */
  calls: (SimpleCommand & { metric: Metric })[];
  scriptCalls: (ScriptCall & { metric: Metric; certain: boolean })[];
  /** The scripts of the root's package.json, and of each other one that a metric uses. */
  manifests: Map<string, packageScripts.Scripts>;
}

export async function metricSources<Metric extends { command: string }>(
  metrics: Metric[],
  repository: Repository,
  commit: string,
): Promise<MetricSources<Metric>> {
  const committed = new Set(await repository.pathsIn(commit));
  const sources: MetricSources<Metric> = { committed, mentions: [], calls: [], scriptCalls: [], manifests: new Map() };

  async function scriptsOf(manifest: string): Promise<packageScripts.Scripts> {
    const scripts =
      sources.manifests.get(manifest) ??
      packageScripts.parseScripts(committed.has(manifest) ? await repository.read(commit, manifest) : undefined);
    sources.manifests.set(manifest, scripts);
    return scripts;
  }

  await scriptsOf(packageScripts.MANIFEST);
  for (const metric of metrics) {
    const followed = new Set<string>();
    let first = true;
    const follow = async (command: string, dir: string): Promise<void> => {
      for (const call of simpleCommands(command, dir)) {
        sources.mentions.push(...mentionsOf(call).map((mention) => ({ ...mention, metric, first })));
        sources.calls.push({ ...call, metric });
        const called = scriptCallOf(call);
        if (called && !followed.has(`${called.manifest} ${called.script}`)) {
          followed.add(`${called.manifest} ${called.script}`);
          sources.scriptCalls.push({ ...called, metric, certain: called.certain && first });
          const scripts = await scriptsOf(called.manifest);
          const folder = posix.dirname(called.manifest);
          for (const name of packageScripts.withHooks(called.script)) await follow(scripts.get(name) ?? "", folder);
        }
        first = false;
      }
    };
    await follow(metric.command, ".");
  }
  return sources;
}
