import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import type { Ending, TraceEvent } from "../../core/trace.ts";
import type { Config } from "../../platform/config.ts";
import type { Env } from "../../platform/paths.ts";
import type { Turn } from "../agent.ts";
import type { AcpProgram } from "./programs.ts";
import type { UpdateReader } from "./updates.ts";
import type { UsageCounter } from "./usage.ts";

/** Follows, for one turn, what a program reports outside the protocol: each request's cost, and why one was refused. */
export interface Monitor {
  /** What the program needs at its start in order to report. */
  args?: string[];
  env?: Env;
  /** The `_meta` of the client's capabilities. */
  capabilities?: Record<string, unknown>;
  /** Gets each notification that the protocol does not define. */
  read?(params: unknown): void;
  /** Called before the prompt is sent. */
  open?(sessionId: string): Promise<void>;
  /** Called after the prompt is answered. It waits for reports that are still on their way. */
  close?(): Promise<void>;
  /** What the last reported error means, which holds only if the turn ends in an error. */
  failure?: Ending;
}

export interface MonitoredTurn {
  acp: AcpProgram;
  turn: Turn;
  config: Config;
  updates: UpdateReader;
  usage: UsageCounter;
  emit(event: TraceEvent): void;
  /** What an error of the program's provider means. */
  classify(text: string, status?: number): Ending;
  /** Cancels the turn, which then ends like this. */
  stop(ending: Ending): void;
  /** Whether the call may run. */
  allows(call: ToolCallUpdate): Promise<boolean>;
}
