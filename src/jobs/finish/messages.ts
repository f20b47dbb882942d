import { joinParagraphs } from "../../core/text.ts";
import type { Repository } from "../../platform/repository.ts";
import { listSeries } from "../../runs/series/commits.ts";

const SUBJECT_LIMIT = 72;
const CLAUSE = /^(.{20,})(?<![,;:.]| and| so)(?:[,;:.] | \(| [–—-] | (?:so|which|by|and|instead|rather|with|to) )/u;

/** The same commits, with messages that are fit to send. Those that change nothing are left out. */
export async function withTidyMessages(repository: Repository, start: string, tip: string): Promise<string> {
  let parent = start;
  for (const { commit } of await listSeries(repository, start, tip)) {
    if (await repository.git.agree(parent, commit)) continue;
    const message = tidyMessage(await repository.message(commit));
    parent = await repository.commitTree(commit, [parent], message);
  }
  return parent;
}

/** Without Pawl's trailers. A subject that is too long is shortened, and opens the body in full. */
export function tidyMessage(message: string): string {
  const [first = "", ...rest] = message
    .replace(/^Pawl-[\w-]+: .*$/gm, "")
    .replace(/^Take attempt [\d.]+: /, "")
    .trim()
    .split("\n");
  const subject = shortSubject(first);
  const paragraphs = [subject, first.length > SUBJECT_LIMIT && wrapped(first), rest.join("\n").trim()];
  return `${joinParagraphs(paragraphs)}\n`;
}

/** Ends where a clause does or, failing that, a word. */
export function shortSubject(line: string): string {
  const text = line.trim().replace(/\.$/, "");
  if (text.length <= SUBJECT_LIMIT) return text || "Improve the code";
  const start = text.slice(0, SUBJECT_LIMIT + 1);
  return CLAUSE.exec(start)?.[1] ?? `${/^(.{20,70}) /u.exec(start)?.[1] ?? [...start].slice(0, 35).join("")}…`;
}

function wrapped(text: string): string {
  return text.replace(/(.{1,72})(?:\s+|$)/gu, "$1\n").trimEnd();
}
