import { UsageError } from "../../core/errors.ts";
import { isUserWritten, type Lesson, type NewLesson } from "../../core/lesson.ts";

export const MAX_TEXT = 20_000;

/** A new lesson, with the counters and dates that an imported one brings along. */
export type Incoming = NewLesson &
  Partial<Pick<Lesson, "ratings" | "uses" | "createdAt" | "updatedAt" | "lastUsedAt">> & {
    /** For a format that does not say when an entry was last used: it ages from this time. */
    arrivedAt?: string;
  };

/** A lesson that is checked, masked and complete but for its id. */
export type PreparedLesson = Omit<Lesson, "id">;

type Mask = (text: string) => string;

export function prepareLesson(given: Incoming, mask: Mask, now = new Date().toISOString()): PreparedLesson {
  return {
    text: storableText(given.text, mask),
    category: given.category,
    state: given.state ?? "promoted",
    source: given.source,
    tags: [...new Set((given.tags ?? []).map(mask))],
    evidence: (given.evidence ?? []).map(mask),
    quote: given.quote ?? false,
    confidence: given.confidence ?? (isUserWritten(given) ? 1 : 0.7),
    version: 1,
    pinned: false,
    ratings: given.ratings ?? { helpful: 0, harmful: 0, neutral: 0 },
    uses: given.uses ?? 0,
    createdAt: given.createdAt ?? now,
    updatedAt: given.updatedAt ?? now,
    lastUsedAt: given.lastUsedAt ?? null,
  };
}

export function storableText(text: string, mask: Mask): string {
  if (text.length > MAX_TEXT) throw new UsageError(`A lesson is limited to ${MAX_TEXT} characters. Shorten it.`);
  // SQLite would hand these back changed, and the signature would fail.
  const storable = text.replace(/[\0\p{Surrogate}]/gu, "");
  if (!storable.trim()) throw new UsageError("A lesson needs a text. Say what to do, and when.");
  return mask(storable);
}
