import { z } from "zod";
import { embeddedJson } from "../../core/json.ts";

const LESSON_CHARACTERS = 600;
const RATINGS = ["helpful", "harmful", "neutral"] as const;

const text = z.string().trim().min(1).max(LESSON_CHARACTERS);
const remark = z.string().trim().optional().catch(undefined);
const id = z.union([z.string(), z.number()]).transform((value) => String(value).replace(/[[\]\s]/g, ""));

const Operation = z.discriminatedUnion("op", [
  z.object({ op: z.literal("add"), text, category: remark, evidence: remark }),
  z.object({ op: z.literal("update"), id, text }),
  z.object({ op: z.literal("tag"), id, rating: z.enum(RATINGS) }),
  z.object({ op: z.literal("remove"), id, reason: remark }),
]);
export type Operation = z.infer<typeof Operation>;

export function isGarbled(reply: string): boolean {
  const parsed = parseOperations(reply);
  return !parsed || (parsed.operations.length === 0 && parsed.faults.length > 0);
}

export function replySchema() {
  return z.toJSONSchema(z.object({ operations: z.array(z.object({ op: z.literal("add"), text })).max(1) }));
}

const Fields = z
  .record(z.string(), z.unknown())
  .transform((fields) => Object.fromEntries(Object.entries(fields).map(([key, value]) => [key.toLowerCase(), value])));

/** Undefined if the reply holds no operations, not even an empty list. A bad operation costs only itself. */
export function parseOperations(reply: string): { operations: Operation[]; faults: string[] } | undefined {
  const results = listIn(reply)?.map((item) => Operation.safeParse(normalizeFields(item)));
  if (!results) return undefined;
  return {
    operations: results.flatMap(({ data }) => data ?? []),
    faults: results.flatMap(({ error }) => error?.issues.slice(0, 1).map(describeFault) ?? []),
  };
}

/** The last list counts, since a model may think aloud before it answers. */
function listIn(reply: string): unknown[] | undefined {
  const values = embeddedJson(reply);
  const named = values.map((value) => Fields.safeParse(value).data?.operations).findLast(Array.isArray);
  if (named) return named;
  const bare = values.flat().filter((value) => normalizeFields(value).op !== undefined);
  return bare.length > 0 || /^(```\w*)?\s*\[\s*\]\s*(```)?$/.test(reply.trim()) ? bare : undefined;
}

/** Models that know ACE answer in its words. */
function normalizeFields(item: unknown) {
  const fields = Fields.safeParse(item).data ?? {};
  const counts = Fields.safeParse(fields.metadata).data ?? {};
  return {
    op: lowerCase(fields.op ?? fields.type),
    id: fields.id ?? fields.skill_id ?? fields.bullet_id,
    text: fields.text ?? fields.content ?? fields.insight,
    category: fields.category ?? fields.section,
    rating: lowerCase(fields.rating ?? fields.tag) ?? RATINGS.find((rating) => Number(counts[rating]) > 0),
    evidence: fields.evidence,
    reason: fields.reason,
  };
}

function lowerCase(value: unknown): string | undefined {
  return typeof value === "string" ? value.trim().toLowerCase() : undefined;
}

function describeFault({ code, path }: z.core.$ZodIssue): string {
  return code === "too_big" ? `a text over ${LESSON_CHARACTERS} characters` : `no valid "${path.join(".")}"`;
}
