import { type Model, ModelError, type ModelRequest, type Reply } from "./model.ts";

/** The whole reply, for a caller that shows nothing while it arrives. */
export async function complete(model: Model, request: ModelRequest, signal: AbortSignal): Promise<Reply> {
  for await (const event of model.stream(request, signal)) {
    if (event.type !== "reply") continue;
    const { type: _, ...reply } = event;
    return reply;
  }
  throw new ModelError("unreachable", `${model.provider}/${model.id} gave no reply. Try again.`);
}
