import { hostname } from "node:os";
import { type Role, taskQueue } from "../protocol.ts";
import { checkRemote, type RemoteAccess } from "../remote.ts";
import { connect, loadSdk } from "../sdk.ts";
import { activitiesOf, HEARTBEAT_MS } from "./activities.ts";
import { WorkerHost } from "./host.ts";

/** Pings and reflections, which a worker answers beside its long activities. */
const CALLS_AT_ONCE = 8;

export interface WorkerOptions extends RemoteAccess {
  address: string;
  queue: string;
  roles: readonly Role[];
  /** How many agents work here at once. Measuring is always one activity at a time. */
  parallel: number;
  /** Stops the worker. What it was doing goes to another. */
  signal: AbortSignal;
  log(text: string): void;
}

/** Takes activities from Temporal until it is told to stop. */
export async function serve(options: WorkerOptions): Promise<void> {
  const { repository, remote, address, queue, roles, signal, log } = options;
  const sdk = loadSdk();
  await checkRemote(repository, remote);
  const server = await connect(sdk, address, repository.env);
  const host = new WorkerHost({ repository, remote });
  const name = `${hostname()}:${process.pid}`;
  const activities = activitiesOf({ sdk, host, name, log });
  const listen = (role: Role, kind: "steps" | "calls", slots: number) =>
    sdk.worker.Worker.create({
      connection: server.native,
      namespace: server.namespace,
      identity: name,
      taskQueue: taskQueue(queue, role, kind),
      activities,
      maxConcurrentActivityTaskExecutions: slots,
      maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    });
  try {
    const listeners = await Promise.all(
      roles.flatMap((role) => [
        listen(role, "steps", role === "agent" ? options.parallel : 1),
        listen(role, "calls", CALLS_AT_ONCE),
      ]),
    );
    const stop = () => {
      for (const listener of listeners) if (listener.getState() === "RUNNING") listener.shutdown();
    };
    const running = listeners.map((listener) => listener.run().finally(stop));
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    log(`Worker ${name} is ready on the queue "${queue}" at ${address}. Roles: ${roles.join(", ")}.`);
    await Promise.allSettled(running);
    await Promise.all(running);
  } finally {
    host.close();
    await server.close();
  }
}
