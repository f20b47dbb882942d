import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, PawlError } from "../../core/errors.ts";
import { clip } from "../../core/text.ts";
import type { Message } from "../../models/model.ts";
import { expandHome, isInside, statOf } from "../../platform/paths.ts";
import { MEGABYTE } from "../../platform/text-file.ts";
import { followLinks, type Places } from "../../sandbox/places.ts";
import { assess } from "./permissions/assess.ts";

/** Text or an image that follows the user's words in their message. */
export type Attachment = Extract<Message, { role: "user" }>["content"][number];

/** A new message is never shortened, so what is attached to it has to be bounded. */
const ATTACHED_TEXT_LIMIT = 100_000;
/** In base64 this is 5 MB, the most that Anthropic takes. */
const IMAGE_MB = 3.75;
const MOST_FILES = 20;

export const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;
const SIGNATURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };

/** A word, in quotes or with escaped spaces, as a terminal writes the path of a file that is dropped on it. */
const WORD = /(?<=^|[\s(])(@?)(?:"([^"\n]{1,1000})"|'([^'\n]{1,1000})'|((?:\\ |\S){1,1000}))/g;

export function textAttachment(name: string, text: string): Attachment {
  const body = clip(text, ATTACHED_TEXT_LIMIT, 0.3);
  return { type: "text", text: `<attachment name=${JSON.stringify(name)}>\n${body}\n</attachment>` };
}

export function readImage(path: string): Attachment {
  if (statSync(path).size > IMAGE_MB * MEGABYTE) throw new PawlError(`it is over ${IMAGE_MB} MB. Scale it down.`);
  const bytes = readFileSync(path);
  const [format] = Object.entries(SIGNATURES).find(([, start]) => start.test(bytes.toString("latin1", 0, 12))) ?? [];
  if (!format) throw new PawlError("it is not a PNG, JPEG, GIF or WebP image.");
  return { type: "file", mediaType: `image/${format}`, data: bytes.toString("base64") };
}

interface MentionSource {
  text: string;
  /** The repository wrote it, so it may name only the repository's files. */
  insideProject?: boolean;
}

interface MentionOptions {
  places: Places;
  /** Why the model cannot be sent images, if it cannot. */
  noImages?: string;
  /** Whether a rule keeps the file at this real path from the model. */
  hides?(path: string): boolean;
  warn(text: string): void;
}

/** The files that a message names with `@`, and the images that it names at all. */
export function attachMentions(
  sources: MentionSource[],
  { places, noImages, hides, warn }: MentionOptions,
): Attachment[] {
  const attachments: Attachment[] = [];
  let room = ATTACHED_TEXT_LIMIT;
  for (const [index, { name, path, stats, insideProject }] of mentionedFiles(sources, places).entries()) {
    try {
      if (index === MOST_FILES) {
        warn(`Only the first ${MOST_FILES} files of a message are attached.`);
        break;
      }
      const { level, reason } = assess({ kind: "read", path, shallow: true }, places);
      if (level !== "READ") throw new PawlError(`${reason}.`);
      if (hides?.(followLinks(path))) throw new PawlError("a permission rule in .claude forbids reading it.");
      if (insideProject && !isInside(places.root, followLinks(path))) throw new PawlError("it is outside the project.");
      if (stats.isFile() && IMAGE_NAME.test(path)) {
        if (noImages) throw new PawlError(noImages);
        attachments.push(textAttachment(name, "The image follows."), readImage(path));
        continue;
      }
      const text = stats.isDirectory() ? listFolder(path) : readAttachedText(path, stats, room);
      room -= text.length;
      attachments.push(textAttachment(name, text));
    } catch (error) {
      warn(`${name} is not attached: ${messageOf(error)}`);
    }
  }
  return attachments;
}

function mentionedFiles(sources: MentionSource[], places: Places) {
  const all = sources.flatMap(({ text, insideProject }) =>
    [...text.matchAll(WORD)].flatMap(([, at, doubleQuoted, singleQuoted, bare = ""]) => {
      const word = doubleQuoted ?? singleQuoted ?? bare.replaceAll("\\ ", " ");
      const names = [word, word.replace(/([:#]L?\d+(-L?\d+)?)*[.,;:!?)]*$/, "")].filter(
        (name) => name && (at || IMAGE_NAME.test(name)),
      );
      return names
        .flatMap((name) => existing(name, places))
        .slice(0, 1)
        .map((file) => ({ ...file, insideProject }));
    }),
  );
  return [...new Map(all.map((file) => [file.path, file])).values()];
}

function existing(name: string, { cwd, userHome }: Places): { name: string; path: string; stats: Stats }[] {
  const path = resolve(cwd, expandHome(name, userHome));
  const stats = statOf(path);
  // A word that names no file is a person's handle, a package or a decorator.
  return stats ? [{ name, path, stats }] : [];
}

function listFolder(path: string): string {
  const names = readdirSync(path, { withFileTypes: true }).map((it) => it.name + (it.isDirectory() ? "/" : ""));
  return clip(names.sort().join("\n"), ATTACHED_TEXT_LIMIT / MOST_FILES);
}

function readAttachedText(path: string, stats: Stats, room: number): string {
  if (!stats.isFile()) throw new PawlError("it is a pipe, socket or device.");
  if (stats.size > room) {
    throw new PawlError(`a message takes ${ATTACHED_TEXT_LIMIT / 1000} KB of files. The agent can read it in parts.`);
  }
  const bytes = readFileSync(path);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new PawlError("it is not UTF-8 text.");
  return new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
}

/** The history with a line in place of each image. Undefined if it holds none. */
export function withoutImages(history: Message[]): Message[] | undefined {
  if (!history.some(({ role, content }) => role === "user" && content.some(({ type }) => type === "file"))) return;
  const leftOut: Attachment = { type: "text", text: "[An image was left out: the provider refused it]" };
  return history.map((message) =>
    message.role === "user"
      ? { ...message, content: message.content.map((part) => (part.type === "file" ? leftOut : part)) }
      : message,
  );
}
