import { appendFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { TraceEvent } from "../core/trace.ts";
import { privateDir } from "../platform/paths.ts";
import { jsonLine, MEGABYTE, readJsonLines } from "../platform/text-file.ts";

const LIMIT = 20 * MEGABYTE;

/** Starts an attempt's transcript, a `TraceEvent` a line, with the prompt beside it. Returns the way to add to it. */
export function startTranscript(path: string, prompt: string): (event: TraceEvent) => void {
  privateDir(dirname(path));
  writeFileSync(path.replace(/\.jsonl$/, ".prompt.md"), prompt);
  writeFileSync(path, "");
  const append = (event: TraceEvent) => {
    const line = jsonLine(event);
    appendFileSync(path, line);
    return Buffer.byteLength(line);
  };
  let size = 0;
  return (event) => {
    if (size < LIMIT) {
      size += append(event);
      if (size >= LIMIT) append({ type: "notice", text: `The transcript is cut here, at ${LIMIT / MEGABYTE} MB.` });
    } else if (event.type === "end") {
      append(event);
    }
  };
}

/** Fills a transcript with a trace that was recorded elsewhere. */
export function writeTranscript(path: string, trace: TraceEvent[]): void {
  privateDir(dirname(path));
  writeFileSync(path, trace.map(jsonLine).join(""));
}

export function readTranscript(path: string): TraceEvent[] {
  return readJsonLines(path);
}
