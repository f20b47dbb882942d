import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type JSONRPCMessage, JSONRPCMessageSchema } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../../core/errors.ts";
import { parseJson } from "../../../core/json.ts";
import { lines } from "../../../platform/output.ts";
import { type Child, describeExit } from "../../../platform/process.ts";

/** In place of the SDK's own transport, whose servers would outlive a Pawl that was killed. */
export class ChildTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  /** How the server ended, once it has. */
  ending: string | undefined;
  private reading: Promise<void> | undefined;

  constructor(private readonly child: Child) {}

  async start(): Promise<void> {
    this.reading = this.read()
      .catch(messageOf)
      .then((ending) => {
        this.ending = ending;
        this.onclose?.();
      });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    this.child.stop();
    await this.reading;
  }

  private async read(): Promise<string> {
    let complaint = "";
    this.child.stderr.on("data", (chunk) => {
      complaint = (complaint + chunk).slice(-300);
    });
    for await (const line of lines(this.child.stdout)) {
      // Many servers log to stdout between their messages.
      const message = parseJson(JSONRPCMessageSchema, line);
      if (message) this.onmessage?.(message);
    }
    return `it ${describeExit(await this.child.exited)}${complaint && `: ${complaint}`}`;
  }
}
