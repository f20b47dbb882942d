import { setImmediate as breathe } from "node:timers/promises";

/** A copy of a JSON value, with `mask` applied to each of its strings. */
export async function maskStrings<T>(value: T, mask: (text: string) => Promise<string>): Promise<T> {
  const json = JSON.stringify({ value });
  const masked = new Map<string, string>();
  JSON.parse(json, (_, leaf) => (typeof leaf === "string" ? masked.set(leaf, leaf) : leaf));
  for (const text of masked.keys()) {
    masked.set(text, await mask(text));
    // A long trace must not hold up the heartbeat.
    await breathe();
  }
  return JSON.parse(json, (_, leaf) => masked.get(leaf) ?? leaf).value;
}
