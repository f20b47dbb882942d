import { relative } from "node:path";
import { oneLine } from "../../core/text.ts";
import type { Sample } from "../../toolchains/profiler.ts";

const SMALLEST_SHARE = 0.005;
const MOST_FUNCTIONS = 20;

export interface HotFunction {
  name: string;
  /** From the checkout's root. */
  file: string;
  line: number;
  /** Of the whole profile: its own time, and that of the library code which it calls. */
  share: number;
  /** The shares of that library code, by name. */
  library: Map<string, number>;
  /** The shares that it owes to each of the project's functions that call it, as far as the profiler knows them. */
  callers: Map<string, number>;
}

export interface HotFunctions {
  /** The project's, hottest first. */
  functions: HotFunction[];
  /** The shares of what ran with none of them on the stack, by name. */
  outside: Map<string, number>;
}

/** Charges each sample to the innermost function of the project, since that is the one which an agent can change. */
export function hotFunctions(samples: Sample[], dir: string, isProjectFile: (file: string) => boolean): HotFunctions {
  const total = samples.reduce((sum, { weight }) => sum + weight, 0);
  const functions = new Map<string, HotFunction>();
  const outside = new Map<string, number>();
  for (const { weight, stack } of samples.toSorted((a, b) => b.weight - a.weight)) {
    const [leaf] = stack;
    if (!leaf || weight <= 0) continue;
    const add = (shares: Map<string, number>, to = leaf.name) => shares.set(to, (shares.get(to) ?? 0) + weight / total);
    const owner = stack.find(({ file }) => file && isProjectFile(file));
    if (!owner?.file) {
      add(outside);
      continue;
    }
    const { name, line = 1 } = owner;
    const key = [owner.file, name, line].join("\0");
    const hot = functions.get(key) ?? {
      name,
      file: relative(dir, owner.file),
      line,
      share: 0,
      library: new Map(),
      callers: new Map(),
    };
    functions.set(key, hot);
    hot.share += weight / total;
    if (owner !== leaf) add(hot.library);
    const caller = stack.find((frame) => frame.name !== name && frame.file && isProjectFile(frame.file));
    if (caller) add(hot.callers, caller.name);
  }
  return { functions: [...functions.values()].toSorted((a, b) => b.share - a.share), outside };
}

/** A line for each function, and a last one for the rest, within `budget` bytes. */
export function describeHotFunctions({ functions, outside }: HotFunctions, budget: number): string {
  const elsewhere = [...outside.values()].reduce((sum, share) => sum + share, 0);
  const last = elsewhere >= SMALLEST_SHARE ? [row(elsewhere, "outside the project's code", outside)] : [];
  let used = Buffer.byteLength(last.join());
  const rows = functions
    .filter(({ share }, index) => index === 0 || (share >= SMALLEST_SHARE && index < MOST_FUNCTIONS))
    .map(
      (hot) =>
        row(hot.share, `${oneLine(hot.name, 80)}  ${oneLine(hot.file)}:${hot.line}`, hot.library) + mainCaller(hot),
    )
    .filter((line) => {
      used += Buffer.byteLength(line) + 1;
      return used <= budget;
    });
  return [...rows, ...last].join("\n");
}

function row(share: number, what: string, parts: Map<string, number>): string {
  const large = [...parts].filter(([, part]) => part >= Math.max(0.01, share / 10)).toSorted((a, b) => b[1] - a[1]);
  const listed = large.slice(0, 3).map(([name, part]) => `${oneLine(name, 50)} ${percent(part)}`);
  return `${percent(share).padStart(6)}  ${what}${listed.length > 0 ? `  (${listed.join(", ")})` : ""}`;
}

function mainCaller({ share, callers }: HotFunction): string {
  const [[name, part] = ["", 0]] = [...callers].toSorted((a, b) => b[1] - a[1]);
  return share >= 0.03 && part >= share / 3 ? `  mainly from ${oneLine(name, 60)}` : "";
}

function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}
