import { UsageError } from "../../core/errors.ts";
import { CATEGORIES, type Category } from "../../core/lesson.ts";
import { didYouMean } from "../../core/suggest.ts";
import { categoryNamed } from "../../memory/entry-fields.ts";

export function parseCategory(typed: string): Category {
  const category = categoryNamed(typed);
  if (category) return category;
  const names = CATEGORIES.map((name) => name.toLowerCase());
  throw new UsageError(`--category "${typed}" is not one of ${names.join(", ")}.${didYouMean(typed, names)}`);
}
