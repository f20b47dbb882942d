import type { Command } from "commander";
import { ROLES, type Role } from "../cluster/protocol.ts";
import { serve } from "../cluster/worker/serve.ts";
import { repositoryHere } from "./here.ts";
import { listenForInterrupt } from "./interrupt.ts";
import { note } from "./print.ts";
import { addClusterFlags, agentCount, CLUSTER_DEFAULTS, type ClusterFlags, oneOf, serverAddress } from "./run-flags.ts";

interface Flags extends ClusterFlags {
  temporal: string;
  role?: Role;
  parallel?: number;
}

export function define(command: Command): void {
  command.requiredOption("--temporal <address>", "the Temporal server, as host:port", serverAddress);
  addClusterFlags(command)
    .addOption(oneOf("--role <role>", "its only role (default: both)", ROLES))
    .option("--parallel <n>", "how many agents work here at once (default: 1)", agentCount)
    .action(async ({ temporal, role, parallel = 1, ...flags }: Flags) => {
      const { repository } = await repositoryHere();
      const { signal, dispose } = listenForInterrupt();
      const place = { ...CLUSTER_DEFAULTS, ...flags, address: temporal, repository };
      await serve({ ...place, roles: role ? [role] : ROLES, parallel, signal, log: note }).finally(dispose);
    });
}
