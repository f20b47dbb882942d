// The library's own reader buffers a frame of any size, and garbage without end.
import { MEGABYTE } from "../platform/text-file.ts";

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
