import { SECOND } from "../../core/duration.ts";
import { messageOf, UsageError } from "../../core/errors.ts";
import { RunStopped, type Stop } from "../../core/stop.ts";
import { VERSION } from "../../platform/paths.ts";
import { Secrets } from "../../platform/secrets.ts";
import type { Activity, ActivityReply, Heartbeat, Requests, Results, VersionedRequest } from "../protocol.ts";
import type { Sdk } from "../sdk.ts";
import { evaluate } from "./evaluate.ts";
import type { ActivityContext, WorkerHost } from "./host.ts";
import { answer, ping, turn } from "./turn.ts";

/** A cancellation comes back in answer to a heartbeat, so this is also how soon Ctrl+C reaches a worker. */
export const HEARTBEAT_MS = SECOND;

type Perform<A extends Activity> = (
  host: WorkerHost,
  request: Requests[A],
  context: ActivityContext,
) => Promise<Results[A]>;

export interface WorkerContext {
  sdk: Sdk;
  host: WorkerHost;
  name: string;
  log(text: string): void;
}

/** The Temporal activities, by name. */
export function activitiesOf(worker: WorkerContext) {
  return {
    ping: activity<"ping">(worker, ping),
    answer: activity<"answer">(worker, answer),
    turn: activity<"turn">(worker, turn, ({ run, n }) => `${run.name} #${n}`),
    evaluate: activity<"evaluate">(worker, evaluate, ({ run, task }) => `${run.name} ${task.kind}`),
  };
}

function activity<A extends Activity>(
  worker: WorkerContext,
  perform: Perform<A>,
  title?: (request: Requests[A]) => string,
) {
  const { sdk, host, name } = worker;
  return async ({ version, request }: VersionedRequest<A>): Promise<ActivityReply<A>> => {
    const context = sdk.activity.Context.current();
    const { billed = null, notional = null }: Partial<Heartbeat> = context.info.heartbeatDetails ?? {};
    const progress: Heartbeat = { worker: name, billed, notional };
    const secrets = new Secrets(host.env, [host.repository.root]);
    const stopped = ({ reason, message }: Stop) => ({
      progress,
      stop: { reason, message: secrets.mask(`On ${name}: ${message}`) },
    });
    if (version !== VERSION) {
      const message = `this worker has Pawl ${VERSION}, and the run has ${version}. Install the same version on both.`;
      return stopped({ reason: "agent-failed", message });
    }

    const signal = context.cancellationSignal;
    const abandon = new AbortController();
    signal.addEventListener("abort", () => context.cancellationDetails?.cancelRequested || abandon.abort());
    const beat = () => context.heartbeat(progress);
    const pulse = setInterval(beat, HEARTBEAT_MS);
    const log = (news: string) => title && worker.log(`${title(request)}: ${news}`);
    try {
      log("started");
      beat();
      const result = await perform(host, request, { progress, signal, abandoned: abandon.signal, secrets });
      log("done");
      return { progress, result };
    } catch (error) {
      log(signal.aborted ? "stopped" : messageOf(error));
      // A plain failure, unlike a cancellation, is tried again by another worker.
      if (abandon.signal.aborted) throw new Error(`${name} was stopped`);
      signal.throwIfAborted();
      if (error instanceof RunStopped) return stopped(error);
      if (error instanceof UsageError) return stopped({ reason: "metric-failed", message: error.message });
      throw new Error(secrets.mask(`On ${name}: ${messageOf(error)}`));
    } finally {
      clearInterval(pulse);
    }
  };
}
