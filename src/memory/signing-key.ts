import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { codeOf, PawlError } from "../core/errors.ts";
import type { Signed } from "./schema.ts";

const KEY_BYTES = 32;

export interface SigningKey {
  /** Tells a lost key from an edited entry. */
  id: string;
  sign(columns: Signed): string;
}

/** Undefined if the file is missing or damaged. Reading never makes a key, so that a backup can still be put back. */
export function readKey(path: string): SigningKey | undefined {
  const secret = existsSync(path) ? readFileSync(path) : undefined;
  if (secret?.length !== KEY_BYTES) return undefined;
  return {
    id: createHash("sha256").update(secret).digest("hex").slice(0, 16),
    sign: ({ id, version, text, category, tags, source, quote, createdAt }) =>
      createHmac("sha256", secret)
        .update(JSON.stringify([id, version, text, category, tags, source, quote, createdAt]))
        .digest("hex"),
  };
}

export function requireKey(path: string): SigningKey {
  if (!existsSync(path)) createKey(path);
  const key = readKey(path);
  if (key) return key;
  throw new PawlError(`${path} is damaged. Put back a copy, or delete it and run: pawl memory verify`);
}

/** A link appears whole or not at all, and fails if another process was first. */
function createKey(path: string): void {
  const temporary = `${path}.${randomBytes(6).toString("hex")}.tmp`;
  writeFileSync(temporary, randomBytes(KEY_BYTES), { mode: 0o600, flush: true });
  try {
    linkSync(temporary, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(temporary);
  }
}

export function isAuthentic(row: Signed & { signature: string }, key: SigningKey | undefined): boolean {
  if (!key) return false;
  const [expected, found] = [Buffer.from(key.sign(row)), Buffer.from(row.signature)];
  return expected.length === found.length && timingSafeEqual(expected, found);
}
