import { basename } from "node:path";

/** The file's name without `.md`, with a dash for whatever git refuses in the name of a branch. */
export function runNameOf(file: string): string {
  const name = basename(file)
    .normalize("NFC")
    .replace(/\.md$/i, "")
    .replace(/(?:[\s\p{Cc}~^:?*[\\]|\.{2,}|@\{)+/gu, "-")
    .replace(/^[.-]+|\.+$/g, "")
    .replace(/\.lock$/, "-lock");
  return name || "unnamed";
}
