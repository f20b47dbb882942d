import { stripVTControlCharacters } from "node:util";

/** Text from users, agents and tools, without anything that a terminal would obey. Tabs and line feeds stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, "");
}
