import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from "@earendil-works/pi-tui";
import { plain } from "./layout.ts";

const MAX_FILES = 30;

/** Completes `/commands` at the start of a message, and `@files` anywhere. */
export function completion(
  commands: { name: string; summary: string }[],
  listFiles: () => Promise<string[]>,
): AutocompleteProvider {
  async function itemsFor(word: string): Promise<AutocompleteItem[]> {
    // By prefix only: Enter runs the selected command, and a slip of the hand must not run another.
    if (word.startsWith("/")) {
      return commands
        .map(({ name, summary }) => ({ value: `/${name}`, label: `/${name}`, description: summary }))
        .filter(({ value }) => value.startsWith(word.toLowerCase()));
    }
    return fuzzyFilter(await listFiles(), word.slice(1), (path) => path)
      .filter((path) => plain(path) === path && !path.includes("\n"))
      .slice(0, MAX_FILES)
      .map((path) => ({ value: path.includes(" ") ? `@"${path}"` : `@${path}`, label: path }));
  }

  return {
    async getSuggestions(lines, row, column) {
      const prefix = wordAt(lines, row, column);
      return prefix ? { prefix, items: await itemsFor(prefix) } : null;
    },
    applyCompletion(lines, cursorLine, cursorCol, item, prefix) {
      const word = wordAt(lines, cursorLine, cursorCol);
      // Fast typing outruns the list, whose selection is then for an earlier word.
      const stale = word !== prefix && !(word?.startsWith("@") && item.value.includes(word.slice(1)));
      if (!word || stale) return { lines, cursorLine, cursorCol };
      const line = lines[cursorLine] ?? "";
      const start = `${line.slice(0, cursorCol - word.length)}${item.value} `;
      return { lines: lines.with(cursorLine, start + line.slice(cursorCol)), cursorLine, cursorCol: start.length };
    },
  };
}

function wordAt(lines: string[], row: number, column: number): string | undefined {
  const before = (lines[row] ?? "").slice(0, column);
  return row === 0 && /^\/\w*$/.test(before) ? before : /(?<=^|\s)@\S*$/.exec(before)?.[0];
}
