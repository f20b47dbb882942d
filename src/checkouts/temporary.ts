import { withoutGitLocation } from "../platform/git.ts";
import { privateDir, withTempDir } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import type { Workspace } from "../platform/workspace.ts";
import { Checkout, type CheckoutSource, checkoutSource, type Shared } from "./checkout.ts";
import { type Commands, confine } from "./confinement.ts";

/** Lends checkouts that belong to no run, and so never disturb one that is going on. They are confined as a run's are. */
export async function withTemporaryCheckouts<T>(
  repository: Repository,
  workspace: Workspace,
  criteria: Commands,
  use: (source: CheckoutSource) => Promise<T>,
  shared: Shared = {},
): Promise<T> {
  async function lend(dir: string): Promise<T> {
    const source = await checkoutSource(repository, criteria.checkout, withoutGitLocation(workspace.env), dir, shared);
    return use(await confine(source, criteria, workspace, { required: false }));
  }
  return withTempDir("checkouts", lend, shared.builds && privateDir(shared.builds.dir));
}

/** One such checkout, in which to try commands before anything relies on them. */
export function withTrialCheckout<T>(
  place: Shared & { repository: Repository; workspace: Workspace },
  criteria: Commands,
  use: (checkout: Checkout) => Promise<T>,
): Promise<T> {
  const lend = (source: CheckoutSource) => use(new Checkout(source, "trial"));
  return withTemporaryCheckouts(place.repository, place.workspace, criteria, lend, place);
}
