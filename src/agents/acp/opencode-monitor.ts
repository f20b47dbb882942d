import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import type { ToolKind } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import { MINUTE, SECOND } from "../../core/duration.ts";
import { messageOf, PawlError } from "../../core/errors.ts";
import { parseJson } from "../../core/json.ts";
import { oneLine } from "../../core/text.ts";
import type { Ending } from "../../core/trace.ts";
import { estimatePrice } from "../../models/prices.ts";
import { lines } from "../../platform/output.ts";
import type { Env } from "../../platform/paths.ts";
import { tokenCount } from "../usage.ts";
import type { Monitor, MonitoredTurn } from "./monitor.ts";
import { fallbackPrices, noPriceWarning } from "./opencode-prices.ts";

const Step = z.object({
  type: z.literal("step-finish"),
  id: z.string(),
  messageID: z.string(),
  cost: tokenCount,
  tokens: z
    .object({
      input: tokenCount,
      output: tokenCount,
      reasoning: tokenCount,
      cache: z.object({ read: tokenCount, write: tokenCount }),
    })
    .transform(({ input, output, reasoning, cache }) => ({
      inputTokens: input + cache.read + cache.write,
      cachedTokens: cache.read,
      cacheWriteTokens: cache.write,
      outputTokens: output + reasoning,
    })),
});

const FinishedCall = z.object({
  type: z.literal("tool"),
  callID: z.string(),
  state: z.object({
    status: z.literal(["completed", "error"]),
    output: z.string().optional(),
    error: z.string().optional(),
    metadata: z.unknown().optional(),
  }),
});

const Retry = z.object({ type: z.literal("retry"), message: z.string(), next: z.number() });

const Failure = z.object({
  message: z.string(),
  statusCode: z.number().optional(),
  responseBody: z.string().optional(),
});

const Permission = z.object({
  id: z.string(),
  sessionID: z.string(),
  permission: z.string(),
  patterns: z.array(z.string()),
  metadata: z
    .object({
      command: z.string().optional(),
      diff: z.string().optional(),
      filepath: z.string().optional(),
      files: z.array(z.object({ filePath: z.string(), movePath: z.string().optional() })).optional(),
    })
    .catch({}),
  tool: z.object({ callID: z.string() }).optional(),
});

const event = <Type extends string, Properties extends z.ZodType>(type: Type, properties: Properties) =>
  z.object({ type: z.literal(type), properties });

/** The events of OpenCode's server that Pawl reads. They cover sub-agents, which have sessions of their own. */
const ServerEvent = z.discriminatedUnion("type", [
  event(
    "message.updated",
    z.object({ info: z.object({ id: z.string(), providerID: z.string(), modelID: z.string() }) }),
  ),
  event("message.part.updated", z.object({ part: z.discriminatedUnion("type", [Step, FinishedCall]) })),
  event(
    "session.status",
    z.object({
      sessionID: z.string(),
      status: z.discriminatedUnion("type", [Retry, z.object({ type: z.literal("idle") })]),
    }),
  ),
  event("session.error", z.object({ sessionID: z.string(), error: z.object({ data: Failure }) })),
  event("permission.asked", Permission),
]);

const HOST = "127.0.0.1";
/** Its own back-off stays below this, so a longer wait is one that the provider asked for. */
const LONGEST_RETRY_MS = MINUTE;
/** How long the events may lag behind the answer to the prompt. */
const LAG_MS = SECOND;
const KINDS: Record<string, ToolKind> = { bash: "execute", edit: "edit", read: "read", webfetch: "fetch" };
/** How ChatGPT says when a plan's limit ends. */
const LimitBody = z.object({ error: z.object({ resets_at: z.number() }) });

/**
 * `opencode acp` also runs an HTTP server, whose events have what the protocol leaves out: the cost of each request,
 * waits for a limit to end, and the questions of sub-agents, which would otherwise wait for ever.
 */
export class OpenCodeMonitor implements Monitor {
  readonly args: string[];
  readonly env: Env;
  failure: Ending | undefined;
  private readonly password = randomUUID();
  private readonly state = new EventEmitter();
  private sessionId: string | undefined;
  private working = false;
  /** Each message's `provider/model`. */
  private readonly models = new Map<string, string>();
  private readonly countedSteps = new Set<string>();
  private readonly subagentCalls = new Set<string>();

  constructor(
    private readonly session: MonitoredTurn,
    private readonly port: number,
  ) {
    this.args = ["--hostname", HOST, "--port", String(port)];
    this.env = { OPENCODE_SERVER_USERNAME: "opencode", OPENCODE_SERVER_PASSWORD: this.password };
  }

  async open(sessionId: string): Promise<void> {
    this.sessionId = sessionId;
    const response = await this.send("/event").catch((error) =>
      this.session.usage.warn(`${messageOf(error)}, so its cost is known only at the end of each turn.`),
    );
    if (!response) return;
    const events = lines(response);
    await events.next(); // The first event says that the subscription holds.
    this.working = true;
    // The stream breaks off when the program is stopped.
    this.follow(events).catch(() => {});
  }

  async close(): Promise<void> {
    if (this.working) await once(this.state, "idle", { signal: AbortSignal.timeout(LAG_MS) }).catch(() => {});
  }

  private async follow(events: AsyncIterable<string>): Promise<void> {
    for await (const line of events) {
      const event = parseJson(ServerEvent, line.replace(/^data:/, ""));
      if (event) this.handle(event);
    }
  }

  private handle({ type, properties }: z.infer<typeof ServerEvent>): void {
    if (type === "message.updated") {
      const { id, providerID, modelID } = properties.info;
      this.models.set(id, `${providerID}/${modelID}`);
    } else if (type === "message.part.updated") {
      if (properties.part.type === "tool") this.finishCall(properties.part);
      else this.count(properties.part);
    } else if (type === "session.status" && properties.status.type === "retry") {
      this.retry(properties.status);
    } else if (properties.sessionID !== this.sessionId) {
      if (type === "permission.asked") void this.answer(properties);
    } else if (type === "session.error") {
      this.failure = this.endingOf(properties.error.data);
    } else if (type === "session.status") {
      this.working = false;
      this.state.emit("idle");
    }
  }

  private count({ id, messageID, cost, tokens }: z.infer<typeof Step>): void {
    if (this.countedSteps.has(id)) return;
    this.countedSteps.add(id);
    const { usage, turn } = this.session;
    const spec = this.models.get(messageID) ?? "its model";
    usage.count(tokens, () => {
      if (cost > 0 || tokens.inputTokens === 0) return cost;
      const prices = fallbackPrices(spec, turn.workspace);
      if (!prices) usage.warn(noPriceWarning(spec));
      return prices ? estimatePrice(spec, tokens, 1, { prices }) : null;
    });
  }

  /** It sleeps for as long as the provider says, which may be days. */
  private retry({ message: text, next }: z.infer<typeof Retry>): void {
    const { classify, emit, stop } = this.session;
    const message = oneLine(text, 400);
    const ending = classify(text);
    if (next - Date.now() <= LONGEST_RETRY_MS) emit({ type: "notice", text: `Retrying: ${message}` });
    else stop(ending.reason === "unavailable" ? ending : { reason: "usage-limit", message, resetsAt: next });
  }

  /** Over the protocol, an error has only the provider's words. */
  private endingOf({ message, statusCode, responseBody = "" }: z.infer<typeof Failure>): Ending {
    const ending = this.session.classify(message, statusCode);
    const resets = parseJson(LimitBody, responseBody)?.error.resets_at;
    return ending.reason === "usage-limit" && resets ? { ...ending, resetsAt: resets * SECOND } : ending;
  }

  private async answer({ id, permission, patterns, metadata, tool }: z.infer<typeof Permission>): Promise<void> {
    const { files, filepath, command, diff } = metadata;
    const touched = files?.flatMap(({ filePath, movePath }) => [filePath, movePath]) ?? [filepath];
    const paths = permission === "read" ? patterns : touched.filter((path) => path !== undefined);
    const toolCallId = tool?.callID ?? id;
    this.subagentCalls.add(toolCallId);
    const allowed = await this.session.allows({
      toolCallId,
      kind: KINDS[permission] ?? "other",
      title: `${permission} ${patterns.join(", ")}`,
      rawInput: { command, diff },
      locations: paths.map((path) => ({ path })),
    });
    await this.send(`/permission/${encodeURIComponent(id)}/reply`, { reply: allowed ? "once" : "reject" }).then(
      (response) => response.resume(),
      (error) => this.session.stop({ reason: "failed", message: messageOf(error) }),
    );
  }

  private finishCall({ callID, state }: z.infer<typeof FinishedCall>): void {
    if (!this.subagentCalls.delete(callID)) return;
    this.session.updates.read({
      sessionUpdate: "tool_call_update",
      toolCallId: callID,
      status: state.status === "error" ? "failed" : "completed",
      content: [{ type: "content", content: { type: "text", text: state.output ?? state.error ?? "" } }],
      rawOutput: state,
    });
  }

  private send(path: string, body?: object): Promise<IncomingMessage> {
    const url = `http://${HOST}:${this.port}${path}?directory=${encodeURIComponent(this.session.turn.cwd)}`;
    const post = body && { method: "POST", headers: { "content-type": "application/json" } };
    return new Promise((resolve, reject) => {
      request(url, { auth: `opencode:${this.password}`, agent: false, ...post }, (response) => {
        // Rejecting one of a sub-agent's questions settles its others, which are then not found.
        if (response.statusCode === 200 || (post && response.statusCode === 404)) return resolve(response);
        response.destroy();
        reject(new PawlError(`opencode's server answered ${path} with HTTP ${response.statusCode}`));
      })
        .on("error", (error) => reject(new PawlError(`opencode's server cannot be reached: ${error.message}`)))
        .end(body && JSON.stringify(body));
    });
  }
}
