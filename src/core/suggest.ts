import { closest, distance } from "fastest-levenshtein";
import { UsageError } from "./errors.ts";
import { oneLine } from "./text.ts";

/** ` Did you mean "x"?` when one of the known words is near enough for a typo, else nothing. */
export function didYouMean(word: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const typed = word.toLowerCase();
  const nearest = closest(typed, known);
  return distance(typed, nearest.toLowerCase()) <= Math.max(2, typed.length / 2) ? ` Did you mean "${nearest}"?` : "";
}

/** The known word that the user typed, in any letter case. `what` opens the message if there is none. */
export function chosenFrom<T extends string>(known: readonly T[], typed: string, what: string): T {
  const found = known.find((word) => word === typed.trim().toLowerCase());
  if (found) return found;
  throw new UsageError(`${what} "${oneLine(typed, 60)}" is not one of ${known.join(", ")}.${didYouMean(typed, known)}`);
}
