import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import {
  createMessageConnection,
  ErrorCodes,
  type MessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import { SECOND } from "../core/duration.ts";
import { codeOf, PawlError, UsageError } from "../core/errors.ts";
import { type Env, packageFile, pawlHome, privateDir, VERSION } from "../platform/paths.ts";
import {
  type ChatNotification,
  EVENT,
  type Health,
  type Method,
  type Methods,
  PROTOCOL_VERSION,
  USER_ERROR,
} from "./protocol.ts";
import { daemonDir, logPath, requirePrivateFolder, socketPath } from "./socket.ts";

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
    if (!this.socket.writable) return this.lost();
    if (!(error instanceof ResponseError)) return error;
    if (error.code === USER_ERROR && error.data?.exitCode === 2) return new UsageError(error.message);
    if (error.code === ErrorCodes.MethodNotFound) return new PawlError(`${error.message}. ${RESTART}`);
    return new PawlError(error.message);
  }
}

const RESTART = "The daemon is older than this Pawl. Restart it: pawl restart";

const START_MS = 30 * SECOND;

/** All that the daemon keeps of its starter's environment. Each chat brings its own, keys included. */
const INHERITED = /^(HOME|PATH|TMPDIR|TZ|NODE_EXTRA_CA_CERTS|PAWL_DEBUG|PAWL_PROCESS_TAGS)$/;

/** A connection to the daemon, which is started if need be. Of several that start at once, its lock lets one live. */
export async function ensureDaemon(env: Env, provider?: string): Promise<DaemonClient> {
  let starting: ReturnType<typeof launch> | undefined;
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(20)) {
    const client = await DaemonClient.connect(env);
    if (client) {
      // Our own child lost the race. If it were slow to notice, it could take the lock after a later `daemon stop`.
      if (starting && (await client.call("health.status", {})).pid !== starting.pid) starting.kill();
      return client;
    }
    if (starting?.exitCode || starting?.signalCode) break;
    // A child that exited with 0 found the lock taken, perhaps by a daemon that was just ending.
    if (!starting || starting.exitCode === 0) starting = launch(env, provider);
  }
  throw new PawlError(`The daemon did not start. ${logPath(env)} says why, as would: pawl daemon start --foreground`);
}

export function daemonEnv(env: Env): Env {
  const kept = Object.entries(env).filter(([name]) => INHERITED.test(name));
  return { ...Object.fromEntries(kept), PAWL_HOME: pawlHome(env) };
}

/**
 * Left to itself, V8 lets the heap triple between collections. Until one comes, a closed chat's SQLite connections also
 * keep their files and caches, since the library frees a statement only then.
 */
const COLLECT_EARLY = ["--initial-old-space-size=24", "--heap-growing-percent=30"];

function launch(env: Env, provider: string | undefined) {
  privateDir(daemonDir(env));
  const log = openSync(logPath(env), "a", 0o600);
  const args = [
    ...COLLECT_EARLY,
    packageFile("dist", "pawl.js"),
    "daemon",
    "start",
    "--foreground",
    ...(provider ? ["--provider", provider] : []),
  ];
  const child = spawn(process.execPath, args, {
    cwd: "/",
    env: daemonEnv(env),
    detached: true,
    stdio: ["ignore", "ignore", log],
  });
  closeSync(log);
  child.unref();
  return child;
}

/** Refuses a daemon that lacks methods of this version, and warns of one that merely runs other code. */
export async function checkDaemon(client: DaemonClient, warn: (text: string) => void): Promise<Health> {
  const health = await client.call("health.status", {});
  if (health.protocol < PROTOCOL_VERSION) throw new PawlError(RESTART);
  if (health.version !== VERSION)
    warn(`The daemon runs Pawl ${health.version}, and this is ${VERSION}. To switch: pawl restart`);
  return health;
}

/** Returns once it has saved its chats and gone. */
export async function stopDaemon(client: DaemonClient): Promise<void> {
  await client.call("admin.shutdown", {});
  await client.closed;
}
