// Sets outside text in Markdown, so that it stays text.

export function tableRow(cells: string[]): string {
  return `| ${cells.join(" | ")} |`;
}

/** A bar ends a cell even inside code, and renderers differ on how to escape one. */
export function cell(text: string): string {
  return code(text.replaceAll("|", "¦"));
}

export function code(text: string): string {
  const [body, ticks] = withFence(text.replace(/\s+/g, " ") || " ", 1);
  return ticks.length > 1 ? `${ticks} ${body} ${ticks}` : `${ticks}${body}${ticks}`;
}

export function fenced(text: string, language = "diff"): string {
  const [body, ticks] = withFence(text, 3);
  return `${ticks}${language}\n${body}\n${ticks}`;
}

/** The text, and more backticks than it has in a row. Long runs are cut, as GitHub gives up on long delimiters. */
function withFence(text: string, least: number): [body: string, ticks: string] {
  const body = text.replace(/(`{16})`+/g, "$1…");
  const longest = (body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return [body, "`".repeat(Math.max(least, longest + 1))];
}

/** A sentence. What it has in backticks stays code, and so does whatever GitHub would make a link, mention or markup of. */
export function prose(text: string): string {
  return text
    .replace(/\s+/g, " ")
    .replaceAll("|", "¦")
    .replace(/`([^`]+)`|[^\s`]*(?:[@#<>[\]*_~$&\\]|:\/\/|www\.)[^\s`]*|`/g, (word, quoted) => code(quoted ?? word))
    .replace(/^(?=[-+=])|(?<=^\d+)(?=[.)])/, "\\");
}
