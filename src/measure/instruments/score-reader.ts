import { stripVTControlCharacters } from "node:util";
import { oneLine } from "../../core/text.ts";
import type { Curve } from "../../core/verdict.ts";
import { TOOLCHAINS } from "../../toolchains/all.ts";

const COST = "cost_usd";
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const NAN = /^[+-]?nan$/i;
const INFINITE = /^[+-]?inf(inity)?$/i;
const LABELLED = /^METRIC\s([^=]+)=(.*)$/;
const NAMED = /^\s*[:=]\s*(\S+)$/;
/** What follows a name among others, as in `epoch 3 | loss 0.52 | acc 0.9`. A number with a unit is no such value. */
const AMONG_OTHERS =
  /^["']?(?:\s*[:=]\s*|\s+)([+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|nan|inf))%?(?=\.?$|\s*(?:[|;()[\]{}]|,(?!\d))|\s+-\s|\s+[a-z][\w/.-]*(?:\s*[:=]|\s+[+-]?\d))/;
const WRAPPERS = TOOLCHAINS.flatMap(({ numberWrappers }) => numberWrappers ?? []).join("|");
/** A number in a call or in quotes: `tensor(0.5, device='cuda:0')` or `'0.5'`. */
const WRAPPED = new RegExp(String.raw`^(["']?[\s:=]+)(?:(?:${WRAPPERS})\(([^,()]+)[^()]*\)|["']([^"']+)["'])`);
const ESCAPE = "\u001b";
const COLOUR = new RegExp(`${ESCAPE}\\[[\\d;:]*m`, "g");
const LONGEST_LINE = 2000;
const MOST_POINTS = 100;

/** Finds a metric's score, curve and cost in its stdout, a line at a time, so that any amount of output is fine. */
export class ScoreReader {
  /** Set once it has printed NaN for the score, which no later value makes good. */
  diverged = false;
  /** How many values it has printed for the score, and the last of them. */
  steps = 0;
  latest: number | undefined;
  private points: Curve = [];
  private stride = 1;
  private lastLine: string | undefined;
  private labelled: string | undefined;
  private named: string | undefined;
  private amongOthers: string | undefined;
  private cost: string | undefined;
  private readonly name: string;

  constructor(private readonly metric: string) {
    this.name = metric.toLowerCase();
  }

  read(line: string): void {
    // A progress bar redraws its line, and what it drew must not run together: "1\r2" is not 12.
    for (const drawn of line.split("\r")) {
      const text = stripVTControlCharacters(drawn.replace(COLOUR, "").replaceAll(ESCAPE, ` ${ESCAPE}`)).trim();
      const [, name, value] = LABELLED.exec(text)?.map((part) => part.trim()) ?? [];
      if (name === COST) this.cost = value;
      else if (text) this.lastLine = text;
      if (name === this.metric) this.labelled = this.add(value) ?? value;
      else if (name === undefined) this.readNamed(text.slice(0, LONGEST_LINE).toLowerCase(), text.length);
    }
  }

  get curve(): Curve {
    const isInPoints = this.latest === undefined || this.points.at(-1)?.[0] === this.steps;
    return isInPoints ? this.points : [...this.points, [this.steps, this.latest ?? 0]];
  }

  /** Zero if the metric reported none. */
  get costUsd(): number {
    return Math.max(0, decimal(this.cost ?? "") ?? 0);
  }

  result(): { score: number } | { problem: string } {
    if (this.diverged) return { problem: `printed NaN as its value ${this.steps + 1}, so it has diverged` };
    if (this.cost !== undefined && decimal(this.cost) !== this.costUsd) {
      return { problem: `printed "${oneLine(this.cost, 80)}" as its ${COST}, which is not an amount of dollars` };
    }
    const bare = decimal(this.lastLine ?? "") === undefined ? undefined : this.lastLine;
    const text = this.labelled ?? bare ?? this.named ?? this.amongOthers ?? this.lastLine;
    if (text === undefined) return { problem: "printed no score" };
    const score = decimal(text);
    if (score !== undefined) return { score };
    return { problem: `printed "${oneLine(text, 80)}", which is not a ${INFINITE.test(text) ? "finite " : ""}number` };
  }

  private readNamed(line: string, length: number): void {
    const { name } = this;
    if (length > LONGEST_LINE || !line.includes(name)) return;
    const alone = line.startsWith(name) && this.add(NAMED.exec(line.slice(name.length))?.[1]);
    if (alone) {
      this.named = alone;
      return;
    }
    const parts = line.split(name);
    const values = parts.slice(1).flatMap((after, index) => {
      const before = parts.slice(0, index + 1).join(name);
      const isOtherName = /([\w/.-]|\b(best|min|max)\W+)$/.test(before);
      const value = !isOtherName && AMONG_OTHERS.exec(after.replace(WRAPPED, "$1$2$3"))?.[1];
      return value ? { value, followsWord: /[a-z](?<!\bfinal) $/.test(before) } : [];
    });
    // In "train loss 0.3, val loss 0.5", nothing says which is meant.
    const [only, other] = values;
    const value = only && !other && this.add(only.value);
    if (!value) return;
    this.amongOthers = value;
    // "train loss 0.3" may be another number than "loss: 0.5", and so does not replace it.
    if (!only.followsWord) this.named = undefined;
  }

  /** Adds a value to the curve. Undefined if the text is none. */
  private add(text = ""): string | undefined {
    this.diverged ||= NAN.test(text);
    const value = this.diverged ? undefined : decimal(text);
    if (value === undefined) return INFINITE.test(text) ? text : undefined;
    this.latest = value;
    if (this.steps++ % this.stride === 0) this.points.push([this.steps, value]);
    if (this.points.length > MOST_POINTS) {
      this.points = this.points.filter((_, index) => index % 2 === 0);
      this.stride *= 2;
    }
    return text;
  }
}

/** `Number` alone would take "" for 0, and accept hex and Infinity. */
function decimal(text: string): number | undefined {
  const value = Number(text);
  return DECIMAL.test(text) && Number.isFinite(value) ? value || 0 : undefined;
}
