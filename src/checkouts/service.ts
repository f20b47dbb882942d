import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, SECOND } from "../core/duration.ts";
import type { Service } from "../core/metric.ts";
import type { CommandFailure } from "../core/verdict.ts";
import type { Env } from "../platform/paths.ts";
import { freePort } from "../platform/ports.ts";
import { describeExit } from "../platform/process.ts";
import type { MeasuringCheckout } from "./checkout.ts";
import type { CommandOptions } from "./executor.ts";

const POLL_MS = 50;
const READY_CHECK_MS = 10 * SECOND;

/** What `use` gave and what the server printed, or else how the server failed. */
type Served<T> = { result: T; log: string } | CommandFailure;

/** Has the checkout's server up on a free port while `use` runs. `use` and the check for readiness get only that port. */
export async function withServer<T>(
  checkout: Pick<MeasuringCheckout, "start" | "run">,
  { run, ready, timeoutMs }: Service,
  { env, signal }: Pick<CommandOptions, "env" | "signal">,
  use: (env: Env) => Promise<T>,
): Promise<Served<T>> {
  const port = await freePort();
  const portEnv = { PAWL_PORT: String(port) };
  const server = checkout.start(run, { env: { ...env, ...portEnv }, signal });
  const finished = server.result();
  let hasEnded = false;
  const noteEnd = () => {
    hasEnded = true;
  };
  server.exited.then(noteEnd, noteEnd);
  finished.catch(() => {}); // It is awaited below.
  const isReady = async () =>
    ready ? (await checkout.run(ready, { env: portEnv, signal, timeoutMs: READY_CHECK_MS })).code === 0 : accepts(port);

  let outcome: { result: T } | undefined;
  let died: boolean;
  try {
    for (const deadline = Date.now() + timeoutMs; !outcome && !hasEnded && Date.now() < deadline; ) {
      if (await isReady()) outcome = { result: await use(portEnv) };
      else await sleep(POLL_MS);
    }
  } finally {
    died = hasEnded;
    server.stop();
    await server.exited.catch(() => {});
  }
  const exit = await finished;
  signal?.throwIfAborted();
  const { output } = exit;
  if (died)
    return { reason: `its server ${describeExit(exit)} ${outcome ? "under load" : "before it was ready"}`, output };
  return outcome
    ? { ...outcome, log: output }
    : { reason: `its server was not ready after ${formatDuration(timeoutMs)}`, output };
}

async function accepts(port: number): Promise<boolean> {
  const socket = connect({ port, host: "localhost", autoSelectFamily: true });
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
