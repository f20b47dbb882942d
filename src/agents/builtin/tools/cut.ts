import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { clip } from "../../../core/text.ts";
import { privateDir } from "../../../platform/paths.ts";

const RESULT_LIMIT = 30_000;
export const HEAD_SHARE = 0.4;

/** For a tool that bounds its own output, with room left for its notes, so that nothing is cut twice. */
export const BODY_LIMIT = RESULT_LIMIT - 1500;

/** A result as the model is sent it. A long one is saved whole. */
export function cutResult(output: string, spillDir: string): string {
  if (output.length <= RESULT_LIMIT) return output;
  const path = newSpillPath(spillDir);
  writeFileSync(path, output);
  const note = `\n${savedNote(path)}`;
  return clip(output, RESULT_LIMIT - note.length, HEAD_SHARE) + note;
}

export function newSpillPath(spillDir: string): string {
  return join(privateDir(spillDir), `${randomBytes(6).toString("hex")}.txt`);
}

export function savedNote(path: string): string {
  return `[The whole is saved in ${path}]`;
}
