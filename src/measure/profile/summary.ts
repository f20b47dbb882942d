import { relative } from "node:path";
import { fitting, oneLine } from "../../core/text.ts";
import type { Sample } from "../../toolchains/profiler.ts";

const SMALLEST_SHARE = 0.005;
const MOST_FUNCTIONS = 20;
const MOST_LINES = 6;
const MOST_ALLOCATORS = 4;

export interface HotFunction {
  name: string;
  /** From the checkout's root. */
  file: string;
  line: number;
  /** Of the whole profile: its own time, and that of the library code which it calls. */
  share: number;
  /** The shares of that library code, by name. */
  library: Shares;
  /** The shares that it owes to each of the project's functions that call it, as far as the profiler knows them. */
  callers: Shares;
}

export interface Summary {
  /** The project's, hottest first. */
  functions: HotFunction[];
  /** The shares of the project's lines, by `file:line`. */
  lines: Shares;
  /** The shares of what ran with none of its functions on the stack, by name. */
  outside: Shares;
  /** The shares of start-up and imports, by the project's file or else by name. */
  startup: Shares;
  /** Whether those are counted in the rest too, since they are most of what the command does. */
  isStartupTheWork: boolean;
  kinds: Shares;
}

type Shares = Map<string, number>;

const sum = (parts: Iterable<number>) => [...parts].reduce((a, b) => a + b, 0);
const largestFirst = (shares: Shares) => [...shares].toSorted((a, b) => b[1] - a[1]);

/** Charges each sample to the innermost function of the project, since that is the one which an agent can change. */
export function summarize(samples: Sample[], dir: string, isProjectFile: (file: string) => boolean): Summary {
  const total = sum(samples.map(({ weight }) => weight));
  const isStartupTheWork = sum(samples.map(({ weight, isStartup }) => (isStartup ? weight : 0))) > total / 2;
  const functions = new Map<string, HotFunction>();
  const [lines, outside, startup, kinds] = [new Map(), new Map(), new Map(), new Map()];
  for (const { weight, stack, kind, isStartup } of samples) {
    const [leaf] = stack;
    if (!leaf || !(weight > 0)) continue;
    const add = (shares: Shares, to = leaf.name) => shares.set(to, (shares.get(to) ?? 0) + weight / total);
    const owner = stack.find(({ file }) => file && isProjectFile(file));
    const file = owner?.file && relative(dir, owner.file);
    if (isStartup) add(startup, file);
    if (isStartup && !(isStartupTheWork && file)) continue;
    if (kind) add(kinds, kind);
    if (!owner || !file) {
      add(outside);
      continue;
    }
    const { name, line = 1, at } = owner;
    const key = [file, name, line].join("\0");
    const hot = functions.get(key) ?? { name, file, line, share: 0, library: new Map(), callers: new Map() };
    functions.set(key, hot);
    hot.share += weight / total;
    if (at) add(lines, `${file}:${at}`);
    if (owner !== leaf) add(hot.library);
    const caller = stack.find((frame) => frame.name !== name && frame.file && isProjectFile(frame.file));
    if (caller) add(hot.callers, caller.name);
  }
  const hottestFirst = [...functions.values()].toSorted((a, b) => b.share - a.share);
  return { functions: hottestFirst, lines, outside, startup, isStartupTheWork, kinds };
}

export interface Details {
  /** The text of a line of the project. */
  sourceAt?(file: string, line: number): string | undefined;
  allocations?: Summary;
}

/** Within `budget` bytes. The list of functions gets what the shorter parts leave. */
export function describeSummary(summary: Summary, budget: number, { sourceAt, allocations }: Details = {}): string {
  const { functions, lines, outside, startup, isStartupTheWork, kinds } = summary;
  const rest = (what: string, shares: Shares) =>
    sum(shares.values()) >= SMALLEST_SHARE ? row(sum(shares.values()), what, shares) : [];
  const part = (what: string, share = 0) => (share >= 0.03 ? `${percent(share)} ${what}` : []);
  const parts = [
    part("in native code", kinds.get("native")),
    part("in allocation and garbage collection", kinds.get("memory")),
  ].flat();
  const hotLines = largestFirst(lines)
    .filter(([, share], index) => share >= 0.01 && index < MOST_LINES)
    .map(([place, share]) => {
      const [, file = "", line] = /^(.*):(\d+)$/s.exec(place) ?? [];
      return row(share, `${oneLine(place)}  ${oneLine(sourceAt?.(file, Number(line)) ?? "", 70)}`.trim());
    });
  const allocators = (allocations?.functions ?? []).filter(
    ({ share }, index) => share >= 0.03 && index < MOST_ALLOCATORS,
  );
  const section = (title: string, rows: string[]) => (rows.length > 0 ? [title, ...rows] : []);

  const tail = [
    rest("outside the project's code", outside),
    rest(isStartupTheWork ? "start-up and imports, with those above" : "start-up and imports", startup),
    parts.length > 0 ? `Of the whole run, the work spends ${parts.join(" and ")}.` : [],
    section("Hottest lines:", hotLines),
    section(
      "Shares of all that is allocated:",
      allocators.map((hot) => row(hot.share, placeOf(hot))),
    ),
  ].flat();
  const rows = functions
    .filter(({ share }, index) => index === 0 || (share >= SMALLEST_SHARE && index < MOST_FUNCTIONS))
    .map((hot) => row(hot.share, placeOf(hot), hot.library) + mainCaller(hot));
  return [...fitting(rows, budget - Buffer.byteLength(tail.join())), ...tail].join("\n");
}

function placeOf({ name, file, line }: HotFunction): string {
  return `${oneLine(name, 80)}  ${oneLine(file)}:${line}`;
}

function row(share: number, what: string, parts: Shares = new Map()): string {
  const large = largestFirst(parts).filter(([, part]) => part >= Math.max(0.01, share / 10));
  const listed = large.slice(0, 3).map(([name, part]) => `${oneLine(name, 50)} ${percent(part)}`);
  return `${percent(share).padStart(6)}  ${what}${listed.length > 0 ? `  (${listed.join(", ")})` : ""}`;
}

function mainCaller({ share, callers }: HotFunction): string {
  const [[name, part] = ["", 0]] = largestFirst(callers);
  return share >= 0.03 && part >= share / 3 ? `  mainly from ${oneLine(name, 60)}` : "";
}

function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}
