import { z } from "zod";
import { SECOND } from "../core/duration.ts";

const Loaded = z.object({ models: z.array(z.object({ name: z.string(), context_length: z.number().optional() })) });

/** The window that Ollama gave a model, which depends on its settings and the GPU. Known only while it is loaded. */
export async function servedWindow(id: string, baseUrl: string, key: string | undefined, send: typeof fetch) {
  const headers: Record<string, string> = key ? { authorization: `Bearer ${key}` } : {};
  const answer = await send(baseUrl.replace(/v1$/, "api/ps"), { headers, signal: AbortSignal.timeout(5 * SECOND) })
    .then((response) => response.json())
    .catch(() => undefined); // The request for a reply will say what is wrong with the server.
  const names = [id, `${id}:latest`].map((name) => name.toLowerCase());
  return Loaded.safeParse(answer).data?.models.find(({ name }) => names.includes(name.toLowerCase()))?.context_length;
}
