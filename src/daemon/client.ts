import { once } from "node:events";
import { connect, type Socket } from "node:net";
import {
  createMessageConnection,
  ErrorCodes,
  type MessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import { codeOf, PawlError, UsageError } from "../core/errors.ts";
import type { Env } from "../platform/paths.ts";
import { logPath, requirePrivateFolder, socketPath } from "./address.ts";
import { type ChatNotification, EVENT, type Method, type Methods, USER_ERROR } from "./protocol.ts";

/** One connection to the daemon. A call's fault is thrown as the error that a command would show. */
export class DaemonClient {
  /** Settles when the connection ends, from either side. */
  readonly closed: Promise<void>;
  private readonly connection: MessageConnection;

  private constructor(
    private readonly socket: Socket,
    private readonly env: Env,
  ) {
    this.connection = createMessageConnection(new StreamMessageReader(socket), new StreamMessageWriter(socket));
    this.closed = new Promise((resolve) => this.connection.onDispose(() => resolve()));
    // The reader hands over what it has buffered one message per turn of the event loop, so the last need a moment.
    socket.on("error", () => {}).once("close", () => setTimeout(() => this.connection.dispose(), 100));
    this.connection.listen();
  }

  /** Undefined if no daemon is running. */
  static async connect(env: Env): Promise<DaemonClient | undefined> {
    const path = socketPath(env);
    requirePrivateFolder(path);
    const socket = connect(path);
    try {
      await once(socket, "connect");
      return new DaemonClient(socket, env);
    } catch (error) {
      if (["ENOENT", "ECONNREFUSED", "ENOTSOCK"].includes(codeOf(error) ?? "")) return undefined;
      throw error;
    }
  }

  async call<M extends Method>(method: M, params: Methods[M]["params"]): Promise<Methods[M]["result"]> {
    try {
      return await this.connection.sendRequest(method, params);
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** There is one listener at a time. */
  onEvent(listener: (notification: ChatNotification) => void): void {
    this.connection.onNotification(EVENT, listener);
  }

  close(): void {
    this.connection.dispose();
    this.socket.removeAllListeners("close").destroy();
  }

  lost(): PawlError {
    return new PawlError(
      `The connection to the daemon was lost. Conversations are saved; its log is ${logPath(this.env)}.`,
    );
  }

  private explain(error: unknown): unknown {
    if (!(error instanceof ResponseError) || !this.socket.writable) return this.socket.writable ? error : this.lost();
    if (error.code === USER_ERROR && error.data?.exitCode === 2) return new UsageError(error.message);
    if (error.code === ErrorCodes.MethodNotFound) return new PawlError(`${error.message}. ${RESTART}`);
    return new PawlError(error.message);
  }
}

export const RESTART = "The daemon is older than this Pawl. Restart it: pawl restart";
