import { parse, TomlError } from "smol-toml";

/** The values at a dotted path in a TOML file, where `*` is any key. A broken file has none. */
export function tomlValues(text: string | undefined, ...paths: string[]): unknown[] {
  try {
    const document = parse(text?.trim() ?? "");
    return paths.flatMap((path) => path.split(".").reduce(valuesAt, [document]));
  } catch (error) {
    if (error instanceof TomlError) return [];
    throw error;
  }
}

/** The keys of the tables at those paths. */
export function tomlKeys(text: string, ...paths: string[]): string[] {
  return tomlValues(text, ...paths).flatMap((table) => entriesOf(table).map(([key]) => key));
}

/** What a file says at those paths, as text that no change of layout or comments alters. */
export function tomlSettings(text: string, ...paths: string[]): string {
  return JSON.stringify(paths.map((path) => tomlValues(text, path)));
}

function valuesAt(tables: unknown[], wanted: string): unknown[] {
  return tables.flatMap(entriesOf).flatMap(([key, value]) => (wanted === "*" || key === wanted ? [value] : []));
}

function entriesOf(table: unknown): [string, unknown][] {
  return typeof table === "object" && table !== null ? Object.entries(table) : [];
}
