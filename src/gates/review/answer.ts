// Reads a reviewer's reply. An acceptance must be the JSON that ends it, and a rejection stands in any shape.
import { z } from "zod";
import { embeddedJson, parseJson } from "../../core/json.ts";
import { oneLine } from "../../core/text.ts";

/** What a reviewer says of one commit. */
export interface Finding {
  accepted: boolean;
  reason: string;
  probe?: string;
  /** The index of a later commit without which it is not accepted. */
  mendedBy?: number;
}

export interface ReviewAnswer {
  /** By the index of the commit. Undefined for one of which it says nothing. */
  findings: (Finding | undefined)[];
  /** Its answers to the flags, in their order. */
  flags: string[];
}

const REJECTS = /^\W*(reject|veto|refus)/i;
const REJECTION_IN_TEXT = /\bverdict\W{1,8}(reject|veto|refus)/i;
/** Stands for the reason in the prompt's examples, which a reply may repeat. */
const PLACEHOLDER = '"…"';
const LONGEST_PROBE = 20_000;

/** The text in a value of any shape. */
export function textOf(value: unknown): string {
  if (value === null || value === undefined || typeof value === "boolean") return "";
  return (typeof value === "object" ? Object.values(value).map(textOf).join(" ") : String(value)).trim();
}

type Entry = Record<string, unknown>;

/** Every object in a value, at any depth, with its keys in lower case. */
export function entriesIn(value: unknown): Entry[] {
  if (typeof value !== "object" || value === null) return [];
  const own = Object.fromEntries(Object.entries(value).map(([key, member]) => [key.toLowerCase(), member]));
  return [own, ...Object.values(value).flatMap(entriesIn)];
}

const rejects = ({ verdict }: Entry) => REJECTS.test(textOf(verdict));
const accepts = ({ verdict }: Entry) => /^accept(ed)?$/i.test(textOf(verdict));

/** The JSON that ends a reply, also in a code fence or over several lines. Earlier JSON may be a quote from the diff. */
function finalJson(reply: string): unknown {
  const end = reply.trimEnd().replace(/`{1,3}$/, "");
  const starts = [...end.matchAll(/(\[\s*)?\{\s*"/g)].slice(-500).map(({ index }) => index);
  return starts.map((start) => parseJson(z.unknown(), end.slice(start))).find(Boolean);
}

/** `commits` is how many the reviewer was shown. Undefined if the reply has no verdict. */
export function readAnswer(whole: string, commits: number): ReviewAnswer | undefined {
  const reply = whole.replace(/^.+$/gm, (line) => (line.includes(`"reason":${PLACEHOLDER}`) ? "" : line));
  const indexOf = (value: unknown) => {
    const n = Number(/^(?:commit )?#?(\d+)$/i.exec(textOf(value))?.[1]);
    return n >= 1 && n <= commits ? n - 1 : undefined;
  };
  const all = embeddedJson(reply).flatMap(entriesIn);
  const final = entriesIn(finalJson(reply));
  const hasVerdict = final.some((entry) => accepts(entry) || rejects(entry));
  // A reply may end with one line for each commit, or go on after its verdict.
  const entries = !hasVerdict ? all.filter(rejects) : final[0]?.commit ? all.filter(({ commit }) => commit) : final;
  if (entries.length === 0) {
    const at = reply.search(REJECTION_IN_TEXT);
    const finding = { accepted: false, reason: oneLine(reply.slice(at), 600) };
    return at < 0 ? undefined : { findings: Array(commits).fill(finding), flags: [] };
  }

  const general = entries.filter(({ commit }) => indexOf(commit) === undefined);
  const namesCulprit = entries.some((entry) => rejects(entry) && !general.includes(entry));
  const findings = Array.from({ length: commits }, (_, index): Finding | undefined => {
    const own = entries.filter(({ commit }) => indexOf(commit) === index);
    const entry =
      own.findLast(rejects) ??
      (namesCulprit ? undefined : general.findLast(rejects)) ??
      own.findLast(accepts) ??
      general.find((other) => accepts(other) && !other.commit);
    if (!entry) return undefined;
    const probe = typeof entry.probe === "string" ? entry.probe.trim() : "";
    return {
      accepted: !rejects(entry),
      reason: oneLine(textOf(entry.reason), 600),
      probe: probe && probe.length <= LONGEST_PROBE && !probe.includes("\0") ? probe : undefined,
      mendedBy: indexOf(entry.mended_by),
    };
  });
  const flags = Object.values(final[0]?.flags instanceof Object ? final[0].flags : [final[0]?.flags]);
  return { findings, flags: flags.map((answer) => oneLine(textOf(answer), 400)) };
}
