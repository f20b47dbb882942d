export type Match = [start: number, end: number];

/** Where `wanted` stands in `text`. LF and CRLF count as the same, since the model is shown neither. */
export function matchesOf(text: string, wanted: string): Match[] {
  const plain = text.replaceAll("\r\n", "\n");
  const needle = wanted.replaceAll("\r\n", "\n");
  let inPlain = 0;
  let inText = 0;
  const advanceTo = (index: number) => {
    for (; inPlain < index; inPlain++) inText += text.startsWith("\r\n", inText) ? 2 : 1;
    return inText;
  };
  const matches: Match[] = [];
  for (let at = plain.indexOf(needle); at >= 0; at = plain.indexOf(needle, at + needle.length))
    matches.push([advanceTo(at), advanceTo(at + needle.length)]);
  return matches;
}

/** Two copies may overlap, as they do in a run of equal lines, and `matchesOf` then finds only the first. */
export function occursAgain(text: string, wanted: string): boolean {
  const [plain, needle] = [text.replaceAll("\r\n", "\n"), wanted.replaceAll("\r\n", "\n")];
  return plain.includes(needle, plain.indexOf(needle) + 1);
}

export function replaceMatches(text: string, matches: Match[], replacement: string): string {
  const lastBreak = text.lastIndexOf("\n");
  let result = "";
  let done = 0;
  let nextBreak = -1;
  for (const [start, end] of matches) {
    if (nextBreak < start) nextBreak = start > lastBreak ? lastBreak : text.indexOf("\n", start);
    const usual = text[nextBreak - 1] === "\r" ? "\r\n" : "\n";
    result += text.slice(done, start) + withLineEnds(replacement, text.slice(start, end), usual);
    done = end;
  }
  return result + text.slice(done);
}

/** A line that stays keeps its own end. Any other ends like the line whose place it takes. */
function withLineEnds(replacement: string, replaced: string, usual: string): string {
  const old = [...replaced.matchAll(/([^\n]*?)(\r?\n)/gy)];
  const endsByLine = new Map<string, string[]>();
  for (const [, line = "", end = usual] of old) {
    if (!endsByLine.get(line)?.push(end)) endsByLine.set(line, [end]);
  }
  let n = -1;
  return replacement.replace(/([^\n]*?)\r?\n/gy, (_, line: string) => {
    n++;
    return line + (endsByLine.get(line)?.shift() ?? old[n]?.[2] ?? usual);
  });
}
