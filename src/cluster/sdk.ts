import { createRequire } from "node:module";
import { dirname } from "node:path";
import type { NativeConnection, NativeConnectionOptions } from "@temporalio/worker";
import { SECOND } from "../core/duration.ts";
import { codeOf, messageOf, PawlError, UsageError } from "../core/errors.ts";
import { oneLine } from "../core/text.ts";
import type { Env } from "../platform/paths.ts";

const CONNECT_MS = 4 * SECOND;

export type Sdk = ReturnType<typeof requireSdk>;

export interface Server {
  sdk: Sdk;
  address: string;
  namespace: string;
  client: import("@temporalio/client").Client;
  /** The SDK's workers need a connection of their own kind. */
  native: NativeConnection;
  close(): Promise<void>;
}

/** The SDK is an optional peer, so it is loaded only here, and only on demand. */
export function loadSdk(): Sdk {
  try {
    return requireSdk();
  } catch (error) {
    if (codeOf(error) !== "MODULE_NOT_FOUND") throw error;
    throw new UsageError(
      "--temporal needs Temporal's SDK, which does not come with Pawl. Install it beside Pawl, " +
        "without --global if Pawl is a project's dependency:\n  npm install --global @temporalio/worker@1 @temporalio/envconfig@1",
    );
  }
}

function requireSdk() {
  const own = createRequire(import.meta.url);
  // The SDK's packages must be of one version. The worker depends on the others, so its copies are the ones to use.
  const workers = createRequire(own.resolve("@temporalio/worker"));
  const envconfig: typeof import("@temporalio/envconfig") = own("@temporalio/envconfig");
  const worker: typeof import("@temporalio/worker") = own("@temporalio/worker");
  const client: typeof import("@temporalio/client") = workers("@temporalio/client");
  const activity: typeof import("@temporalio/activity") = workers("@temporalio/activity");
  const workflowDir = dirname(workers.resolve("@temporalio/workflow/package.json"));
  return { envconfig, worker, client, activity, workflowDir };
}

/** The namespace, TLS and API key come from Temporal's own `TEMPORAL_*` variables and profiles. */
export async function connect(sdk: Sdk, address: string, env: Env): Promise<Server> {
  const { namespace = "default", connectionOptions } = readSettings(sdk, env);
  const options = { ...connectionOptions, address };
  const connection = sdk.client.Connection.lazy({ ...options, connectTimeout: CONNECT_MS });
  try {
    await connection.ensureConnected();
    await connection.withDeadline(Date.now() + CONNECT_MS, () =>
      connection.workflowService.describeNamespace({ namespace }),
    );
    const native = await connectNatively(sdk, options, env);
    const close = async () => void (await Promise.all([connection.close(), native.close()]));
    return { sdk, address, namespace, client: new sdk.client.Client({ connection, namespace }), native, close };
  } catch (error) {
    await connection.close();
    throw new PawlError(
      `Cannot use the Temporal server at ${address}: ${oneLine(messageOf(error))}\n` +
        "Check the address, and TEMPORAL_NAMESPACE, TEMPORAL_TLS and TEMPORAL_API_KEY if it needs them. " +
        "To start a server on this machine: temporal server start-dev",
    );
  }
}

/** The runtime keeps the process alive until its last connection ends, so it is not installed without one. */
function connectNatively({ worker }: Sdk, options: NativeConnectionOptions, env: Env): Promise<NativeConnection> {
  const logger = new worker.DefaultLogger("INFO", env.PAWL_DEBUG ? undefined : () => {});
  const telemetryOptions = { logging: { filter: "WARN", forward: {} } };
  worker.Runtime.install({ logger, shutdownSignals: [], telemetryOptions });
  return worker.NativeConnection.connect(options);
}

function readSettings({ envconfig }: Sdk, env: Env) {
  const set = Object.entries(env).flatMap(([name, value]) => (value ? [[name, value] as const] : []));
  try {
    return envconfig.loadClientConnectConfig({ overrideEnvVars: Object.fromEntries(set) });
  } catch (error) {
    const cure = "Check the TEMPORAL_* variables, and the profile in temporal.toml.";
    throw new UsageError(`Cannot read Temporal's settings: ${oneLine(messageOf(error))}\n${cure}`);
  }
}
