import type { Reporter } from "../core/reporter.ts";
import { privateDir, withTempDir } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import type { Workspace } from "../platform/workspace.ts";
import { Checkout, type CheckoutSource, checkoutSource, type Shared } from "./checkout.ts";
import { type Commands, confine } from "./confinement.ts";

export interface Place extends Shared {
  repository: Repository;
  workspace: Workspace;
  report: Reporter;
  signal: AbortSignal;
}

/** Lends checkouts that belong to no run, and so never disturb one that is going on. They are confined as a run's are. */
export function withTemporaryCheckouts<T>(
  place: Place,
  criteria: Commands,
  use: (source: CheckoutSource) => Promise<T>,
): Promise<T> {
  const { repository, workspace, builds } = place;
  async function lend(dir: string): Promise<T> {
    const source = await checkoutSource(repository, criteria.checkout, repository.env, dir, place);
    return use(await confine(source, criteria, workspace, { required: false }));
  }
  return withTempDir("checkouts", lend, builds && privateDir(builds.dir));
}

/** One such checkout, in which to try commands before anything relies on them. */
export function withTrialCheckout<T>(place: Place, criteria: Commands, use: (checkout: Checkout) => Promise<T>) {
  return withTemporaryCheckouts(place, criteria, (source) => use(new Checkout(source, "trial")));
}
