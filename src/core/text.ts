/** Keeps the start and the end of a long text, `head` being the share that goes to the start. */
export function clip(text: string, limit: number, head = 0.5): string {
  if (text.length <= limit) return text;
  const marker = `\n[… ${text.length} characters in all …]\n`;
  const room = Math.max(0, limit - marker.length);
  const start = Math.floor(room * head);
  return wholeCharacters(text.slice(0, start) + marker + text.slice(text.length - (room - start)));
}

export function oneLine(text: string, limit = 200): string {
  const line = text.replace(/\s{2,}|[^\S ]/g, " ").trim();
  return line.length <= limit ? line : wholeCharacters(`${line.slice(0, limit - 1)}…`);
}

/** A cut through an emoji leaves half a surrogate pair, which providers refuse as invalid JSON. */
export function wholeCharacters(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "");
}

/** A part of a text, or what a condition that does not hold leaves in its place. */
type Part = string | false | 0 | null | undefined;

export function joinLines(parts: Part[]): string {
  return parts.filter(Boolean).join("\n");
}

export function joinParagraphs(parts: Part[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** Marks each line, so that none of another's text can pass for a heading of the prompt that quotes it. */
export function indent(text: string, mark = "    "): string {
  return text.replace(/^/gm, mark);
}

/** Rows as lines with aligned columns. The last column is not padded. */
export function table(rows: string[][], widthOf = (cell: string) => cell.length): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column] ?? "")), 0),
  );
  const pad = (cell: string, column: number) => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell));
  return rows.map((row) => [...row.slice(0, -1).map(pad), row.at(-1)].join("  "));
}

export function count(n: number, noun: string, plural = `${noun}s`): string {
  return `${n} ${n === 1 ? noun : plural}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function formatCost(usd: number | null): string {
  if (usd === null) return "unknown";
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** Four significant digits, without rounding away any of a whole number. */
export function formatScore(score: number): string {
  return String(Math.abs(score) >= 1000 ? Math.round(score) : Number(score.toPrecision(4)));
}

/** Two significant digits, without rounding away any of a whole number. */
export function twoDigits(value: number): number {
  return value >= 10 ? Math.round(value) : Number(value.toPrecision(2));
}

/** Two scores that differ never read alike. */
export function distinctScores(a: number, b: number): string[] {
  const alike = a !== b && formatScore(a) === formatScore(b);
  return [a, b].map(alike ? String : formatScore);
}

/** Empty if there is nothing to take a share of. */
export function percentChange(from: number, to: number): string {
  if (from === 0 || from === to) return "";
  const percent = Math.abs(((to - from) / from) * 100);
  return `${to > from ? "+" : "−"}${percent < 0.1 ? percent.toPrecision(1) : percent.toFixed(1)}%`;
}

/** One word of a POSIX shell command, whatever it holds. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The first of these that fit in so many bytes, each with a separator. */
export function fitting(texts: string[], bytes: number, separator = "\n"): string[] {
  let used = 0;
  return texts.filter((text) => {
    used += Buffer.byteLength(text + separator);
    return used <= bytes;
  });
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The first group of each match. */
export function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, name = ""]) => name);
}

/** The first of the `wanted` lines that `lines` does not have in the same order. */
export function firstMissing(wanted: string[], lines: string[]): string | undefined {
  let next = 0;
  return wanted.find((line) => {
    next = lines.indexOf(line, next) + 1;
    return next === 0;
  });
}
