// `pawl-profile`: where the working tree spends its time.
import { HOUR } from "../../core/duration.ts";
import { PawlError, UsageError } from "../../core/errors.ts";
import { profileSettingsFor, takeProfile } from "../../measure/profile/profile.ts";
import { ProfileFailed } from "../../toolchains/profiler.ts";
import type { Workbench } from "./workbench.ts";

export async function profileWorkingTree(bench: Workbench, given?: string): Promise<{ text: string; passed: boolean }> {
  const { criteria, profile } = bench.settings;
  const metric = criteria.metrics.find(({ direction }) => direction !== "stable");
  const settings = given
    ? { command: given, auto: true, timeoutMs: metric?.timeoutMs ?? HOUR }
    : (profile ?? (metric && profileSettingsFor(metric)));
  if (!settings) throw new UsageError("There is no benchmark to profile. Give a command: pawl-profile COMMAND");

  const [checkout, commit] = [bench.view(), await bench.workingTree()];
  const unbuilt = await checkout.prepare(commit, bench.signal);
  if (unbuilt)
    throw new PawlError(`Cannot profile the working tree: ${unbuilt.reason}.\n${unbuilt.output.slice(-4000)}`);
  const { heading, text } = await takeProfile(settings, checkout, commit, bench.signal).catch((error) => {
    throw error instanceof ProfileFailed ? new PawlError(`There is no profile: ${error.message}.`) : error;
  });
  return { text: `${heading}\n${text}`, passed: true };
}
