import type { IncomingMessage } from "node:http";
import { formatDuration } from "../core/duration.ts";

export interface TimeLimits {
  connectMs: number;
  /** The longest silence, before a reply or within it. */
  idleMs: number;
}

/**
 * The `fetch` that the provider libraries use. Node's own gives up after five minutes of silence, which a local
 * model can exceed, and follows a redirect to another host with the `x-api-key` header still set.
 */
export async function transport(baseUrl: string, { connectMs, idleMs }: TimeLimits): Promise<typeof fetch> {
  const { request } = await (baseUrl.startsWith("https:") ? import("node:https") : import("node:http"));
  return (url, { method, headers, body, signal } = {}) =>
    new Promise((resolve, reject) => {
      let incoming: IncomingMessage | undefined;
      // Until the socket connects, its limit is the option; from then on, the one set below.
      const options = { method, headers: Object.fromEntries(new Headers(headers)), timeout: connectMs };
      const outgoing = request(String(url), options);
      const abort = () => (incoming ?? outgoing).destroy(new Error("cancelled"));
      outgoing
        .setTimeout(idleMs)
        .on("timeout", () => {
          const cause = outgoing.socket?.connecting
            ? `no connection within ${formatDuration(connectMs)}`
            : `timed out after ${formatDuration(idleMs)} of silence`;
          (incoming ?? outgoing).destroy(new Error(cause));
        })
        .on("error", reject)
        .on("close", () => signal?.removeEventListener("abort", abort))
        .on("response", (message) => {
          incoming = message;
          Promise.resolve(message).then(asResponse).then(resolve, reject);
        })
        .end(body);
      if (signal?.aborted) abort();
      else signal?.addEventListener("abort", abort);
    });
}

function asResponse(message: IncomingMessage): Response {
  // Read as it comes, so that a slow consumer is not taken for a silent server.
  let open = true;
  const body = new ReadableStream<Uint8Array>({
    start(stream) {
      message
        .on("data", (chunk) => open && stream.enqueue(chunk))
        .on("end", () => open && stream.close())
        .on("error", (error) => stream.error(error));
    },
    cancel() {
      open = false;
      message.destroy();
    },
  });
  const headers = Object.entries(message.headers).map(([name, value]) => [name, String(value)]);
  return new Response(body, { status: message.statusCode, headers: Object.fromEntries(headers) });
}
