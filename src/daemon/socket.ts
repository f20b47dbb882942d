import { hash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, lstatSync, renameSync, rmSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { PawlError } from "../core/errors.ts";
import { type Env, pawlHome, privateDir } from "../platform/paths.ts";

/** macOS allows 103 bytes, Linux 107. */
const LONGEST_SOCKET_PATH = 100;

/** The folder of the daemon's lock and log. There is one daemon for each Pawl home. */
export function daemonDir(env: Env): string {
  return join(pawlHome(env), "daemon");
}

export function logPath(env: Env): string {
  return join(daemonDir(env), "daemon.log");
}

export function socketPath(env: Env): string {
  const usual = join(daemonDir(env), "pawl.sock");
  const digest = hash("sha256", usual).slice(0, 24);
  // Not under TMPDIR, which differs from one client to the next.
  return Buffer.byteLength(usual) <= LONGEST_SOCKET_PATH ? usual : `/tmp/pawl-${process.getuid?.()}/${digest}.sock`;
}

/** Clients send their keys, so neither side may use a socket in a folder that someone else could have prepared. */
export function requirePrivateFolder(socket: string): void {
  const folder = lstatSync(dirname(socket), { throwIfNoEntry: false });
  if (folder && !(folder.isDirectory() && folder.uid === process.getuid?.() && (folder.mode & 0o077) === 0)) {
    throw new PawlError(
      `${dirname(socket)} must be a folder that only you can open. Remove it, and Pawl makes it anew.`,
    );
  }
}

/** The daemon's socket. Only the holder of the daemon's lock may open it or remove it. */
export class SocketListener {
  private server: Server | undefined;

  constructor(
    private readonly path: string,
    private readonly onConnection: (socket: Socket) => void,
  ) {}

  /** Cleaners of /tmp remove sockets too. */
  get missing(): boolean {
    return !existsSync(this.path);
  }

  /**
   * Binds to another name and renames, which replaces a stale socket in one step. It also keeps Node, which unlinks
   * the name that it bound, from removing the socket of a successor in a home that was deleted and made anew.
   */
  async open(): Promise<void> {
    this.close();
    const { path } = this;
    const bound = `${path}~`;
    privateDir(dirname(path));
    requirePrivateFolder(path);
    rmSync(bound, { force: true });
    this.server = createServer(this.onConnection);
    await once(this.server.listen(bound), "listening");
    chmodSync(bound, 0o600);
    renameSync(bound, path);
  }

  /** Existing connections stay open. */
  close(): void {
    this.server?.close();
    this.server = undefined;
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }
}
