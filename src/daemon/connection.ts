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
import type { Log } from "./log.ts";
import { type ChatNotification, EVENT } from "./protocol.ts";

const LARGEST_BACKLOG = 8 * MEGABYTE;

/**
 * The daemon's end of one connection. `vscode-jsonrpc` dispatches requests and builds the responses. Its stream reader
 * and writer are not used, because neither has a limit and all chats share this process. Measured with version 9: the
 * reader held all of 100 MB of garbage, and the writer held 110 MB for a client that did not read, while the socket
 * reported a backlog of 1 MB.
 */
export class ClientConnection {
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

  /** Returns whether it was sent. */
  notify(params: ChatNotification): boolean {
    return this.send({ jsonrpc: "2.0", method: EVENT, params });
  }

  /** Gives the client a second to read what is left. */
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
    if (Message.isRequest(message)) return message;
    if (Message.isNotification(message)) return undefined;
    return this.refuse(ErrorCodes.InvalidRequest, "A request is one object with an id and a method.");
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

const LARGEST_FRAME = 16 * MEGABYTE;
const LARGEST_HEADER = 1024;
const HEADER_END = "\r\n\r\n";

/** The stream cannot be read any further. The message quotes none of it. */
export class FramingError extends Error {}

export function frame(message: object): Buffer {
  const body = JSON.stringify(message);
  return Buffer.from(`Content-Length: ${Buffer.byteLength(body)}${HEADER_END}${body}`);
}

/** The body of each frame. Nothing more is read until the last one has been taken. */
export async function* frameBodies(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let chunks: Buffer[] = [];
  let size = 0;
  let needed = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    size += chunk.length;
    if (size < needed) continue;
    let rest = Buffer.concat(chunks);
    let body = bodyIn(rest);
    for (; body && body.end <= rest.length; body = bodyIn(rest)) {
      yield rest.subarray(body.start, body.end);
      rest = rest.subarray(body.end);
    }
    // A copy, so that an idle client does not pin its last large frame.
    chunks = [Buffer.from(rest)];
    size = rest.length;
    needed = body?.end ?? 0;
  }
}

/** Undefined until the header is whole. */
function bodyIn(bytes: Buffer): { start: number; end: number } | undefined {
  const text = bytes.toString("latin1", 0, LARGEST_HEADER);
  const end = text.indexOf(HEADER_END);
  const begun = "content-".startsWith(text.slice(0, 8).toLowerCase());
  if (begun && end < 0 && text.length < LARGEST_HEADER && !/(?<!\r)\n/.test(text)) return undefined;
  const length = begun && end >= 0 ? /^content-length: *(\d+) *$/im.exec(text.slice(0, end))?.[1] : undefined;
  if (!length) throw new FramingError('A message must start with "Content-Length: <bytes>" and two CRLFs.');
  if (Number(length) > LARGEST_FRAME)
    throw new FramingError(`A message may be ${LARGEST_FRAME / MEGABYTE} MB at most.`);
  const start = end + HEADER_END.length;
  return { start, end: start + Number(length) };
}
