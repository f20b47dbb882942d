import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { PawlError } from "../core/errors.ts";
import { type Env, pawlHome } from "../platform/paths.ts";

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
  const digest = createHash("sha256").update(usual).digest("hex").slice(0, 24);
  if (process.platform === "win32") return `\\\\.\\pipe\\pawl-${digest}`;
  // Not under TMPDIR, which differs from one client to the next.
  return Buffer.byteLength(usual) <= LONGEST_SOCKET_PATH ? usual : `/tmp/pawl-${process.getuid?.()}/${digest}.sock`;
}

/** Clients send their keys, so neither side may use a socket in a folder that someone else could have prepared. */
export function requirePrivateFolder(socket: string): void {
  if (process.platform === "win32") return;
  const folder = lstatSync(dirname(socket), { throwIfNoEntry: false });
  if (folder && !(folder.isDirectory() && folder.uid === process.getuid?.() && (folder.mode & 0o077) === 0)) {
    throw new PawlError(
      `${dirname(socket)} must be a folder that only you can open. Remove it, and Pawl makes it anew.`,
    );
  }
}
