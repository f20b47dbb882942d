import type { Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import {
  AbstractMessageReader,
  AbstractMessageWriter,
  createMessageConnection,
  type DataCallback,
  Disposable,
  ErrorCodes,
  Message,
} from "vscode-jsonrpc/node";
import { SECOND } from "../core/duration.ts";
import { MEGABYTE } from "../platform/text-file.ts";
import { FramingError, frame, frameBodies } from "./frames.ts";
import type { Log } from "./log.ts";
import { type ChatNotification, EVENT } from "./protocol.ts";

const LARGEST_BACKLOG = 8 * MEGABYTE;

/** A client, as the daemon sees it. Whatever it sends or fails to read, it costs a bounded amount of memory. */
export class Peer {
  gone = false;
  /** One large message is not a sign of a slow reader, so the largest in the backlog does not count. */
  private largest = 0;

  constructor(
    private readonly socket: Socket,
    private readonly log: Log,
  ) {
    socket.on("error", () => {});
  }

  /** Answers requests until the client goes or is dropped. */
  async serve(answer: (method: string, params: unknown) => Promise<unknown>): Promise<void> {
    const reader = new Reader();
    const connection = createMessageConnection(reader, new Writer((message) => this.send(message)));
    connection.onRequest((method, params) => answer(method, params));
    connection.listen();
    try {
      for await (const body of frameBodies(this.socket.iterator({ destroyOnReturn: false }))) {
        const request = this.parse(body);
        if (request) reader.deliver(request);
        // The library takes one request for each turn of the event loop, and would queue any number.
        await nextTurn();
      }
    } catch (error) {
      if (error instanceof FramingError) {
        this.log.write(`dropped a client: ${error.message}`);
        this.refuse(ErrorCodes.InvalidRequest, error.message);
      }
    }
    this.gone = true;
    connection.dispose();
    await this.close();
  }

  /** Whether it was sent. */
  notify(params: ChatNotification): boolean {
    return this.send({ jsonrpc: "2.0", method: EVENT, params });
  }

  /** Gives it a moment to read what is left. */
  async close(): Promise<void> {
    const { socket } = this;
    if (socket.destroyed) return;
    const timer = setTimeout(() => socket.destroy(), SECOND);
    await new Promise((resolve) => socket.once("close", resolve).destroySoon());
    clearTimeout(timer);
  }

  private parse(body: Buffer): Message | undefined {
    let message: Message | undefined;
    try {
      message = JSON.parse(body.toString());
    } catch {
      return this.refuse(ErrorCodes.ParseError, "The message is not JSON.");
    }
    if (!message || !Message.isRequest(message)) {
      if (message && Message.isNotification(message)) return undefined;
      return this.refuse(ErrorCodes.InvalidRequest, "A request is one object with an id and a method.");
    }
    return message;
  }

  private refuse(code: number, message: string): undefined {
    this.send({ jsonrpc: "2.0", id: null, error: { code, message } });
  }

  /** Straight to the socket: the library's writer has a queue of its own, which would hide the backlog. */
  private send(message: object): boolean {
    const { socket } = this;
    if (!socket.writable) return false;
    const bytes = frame(message);
    this.largest = Math.max(socket.writableLength > 0 ? this.largest : 0, bytes.length);
    if (socket.writableLength + bytes.length - this.largest > LARGEST_BACKLOG) {
      this.log.write("dropped a client: it does not read");
      socket.destroy();
      return false;
    }
    socket.write(bytes);
    return socket.writable;
  }
}

class Reader extends AbstractMessageReader {
  deliver: DataCallback = () => {};

  listen(callback: DataCallback): Disposable {
    this.deliver = callback;
    return Disposable.create(() => {});
  }
}

class Writer extends AbstractMessageWriter {
  constructor(private readonly send: (message: Message) => void) {
    super();
  }

  async write(message: Message): Promise<void> {
    this.send(message);
  }

  end(): void {}
}
