import { CATEGORIES, type Category, isUserManaged, type Lesson, type Source } from "../../core/lesson.ts";
import { count, oneLine } from "../../core/text.ts";
import type { Lessons } from "../../memory/lesson-store.ts";
import { termsOf } from "../../memory/search/terms.ts";
import type { Reflectable } from "../learner.ts";
import type { Operation } from "./operations.ts";
import { onlyCopies, repeats } from "./repeats.ts";
import type { ReflectionRequest } from "./request.ts";

/** Tags are apart: there is at most one for each lesson that was in the prompt. */
const MOST_CHANGES = 5;
/** These speak for a person, and a trace holds only an agent and its tools. */
const PERSONAL: Category[] = ["PREFERENCE", "CORRECTION", "USER_FEEDBACK"];

/** These come from the trace alone, so they hold whatever the idea of the attempt was worth. */
const FROM_TRACE: Category[] = ["ERROR_RECOVERY", "ENVIRONMENT", "TOOL_USAGE", "WORKFLOW"];

export interface Change {
  kind: "added" | "updated" | "confirmed" | "retired" | "merged" | "rated";
  lesson: Lesson;
}

/** Applies what the reflector may do, and gives the cause for each operation that it may not. */
export async function applyOperations(
  operations: Operation[],
  request: ReflectionRequest,
  episode: Reflectable,
  lessons: Lessons,
) {
  const changes: Change[] = [];
  const refused: string[] = [];
  const rated = new Set<string>();
  for (const operation of operations) {
    if (operation.op === "tag" && rated.has(operation.id)) continue;
    if (operation.op === "tag") rated.add(operation.id);
    const full = operation.op !== "tag" && changes.filter(({ kind }) => kind !== "rated").length >= MOST_CHANGES;
    const result = full ? `more than ${MOST_CHANGES} changes` : await apply(operation, request, episode, lessons);
    if (typeof result === "string") refused.push(result);
    else changes.push(result);
  }
  return { changes, refused };
}

async function apply(
  op: Operation,
  request: ReflectionRequest,
  episode: Reflectable,
  lessons: Lessons,
): Promise<Change | string> {
  const { run, attempt, agent } = episode;
  const source: Source = { kind: "reflector", run, attempt, agent };
  if ("text" in op && onlyCopies(op.text, request.routine)) return "a mere copy of the trace";
  if (episode.feedback.inconclusive && !(op.op === "add" && FROM_TRACE.includes(categoryOf(op.category)))) {
    return "a judgement from an inconclusive attempt";
  }
  if (op.op === "add") {
    const category = categoryOf(op.category);
    if (PERSONAL.includes(category)) return `only a person can give a ${category}`;
    const evidence = op.evidence ? [oneLine(lessons.mask(op.evidence), 300)] : [];
    const quote = repeats(op.text, request.outputs);
    const tags = failureBehind(`${op.text} ${evidence}`, category, request.failures);
    const { lesson, merged } = await lessons.add({ text: op.text, category, source, evidence, quote, tags });
    if (!merged && lesson.state === "archived") return "a lesson that contradicts one of yours";
    return { kind: merged ? "merged" : "added", lesson };
  }

  const id = request.shown.find((shown) => shown.toLowerCase() === op.id.toLowerCase());
  const lesson = id === undefined ? undefined : lessons.get(id);
  if (!lesson || lesson.state === "archived") return "no such lesson";
  const confirms = op.op === "update" || (op.op === "tag" && op.rating === "helpful");
  if (confirms && lesson.state === "draft") {
    lessons.setState(lesson.id, "promoted", `confirmed in ${run}, attempt ${attempt}`);
    if (op.op === "tag") return { kind: "confirmed", lesson };
  }
  if (op.op === "tag") {
    if (!episode.lessons.includes(lesson.id)) return "a tag for a lesson that the agent was not given";
    lessons.rate(lesson.id, op.rating);
    return { kind: "rated", lesson };
  }
  if (isUserManaged(lesson)) return `lesson ${lesson.id} is yours to change`;
  if (op.op === "update") {
    const quote = repeats(op.text, request.outputs) || (lesson.quote && repeats(op.text, [lesson.text]));
    return { kind: "updated", lesson: await lessons.rewrite(lesson.id, op.text, source, quote) };
  }
  const reason = oneLine(lessons.mask(op.reason || "no reason given"), 300);
  lessons.setState(lesson.id, "archived", `removed after attempt ${attempt} of ${run}: ${reason}`);
  return { kind: "retired", lesson };
}

/** The failure that a lesson is about, if any. As a tag, it finds a lesson that gives only the cure. */
function failureBehind(text: string, category: Category, failures: string[]): string[] {
  const terms = new Set(termsOf(text));
  const shared = (failure: string) => termsOf(failure).filter((term) => terms.has(term)).length;
  const closest = failures.toSorted((a, b) => shared(b) - shared(a)).slice(0, 1);
  return closest.filter((failure) => category === "ERROR_RECOVERY" || shared(failure) >= 2);
}

function categoryOf(name = ""): Category {
  const wanted = name.toUpperCase().replace(/[\s-]+/g, "_");
  const known = CATEGORIES.find((category) => [category, `${category}S`].includes(wanted));
  return known ?? PERSONAL.find((category) => wanted.includes(category)) ?? "STRATEGY";
}

export function describeChanges(changes: Change[]): string {
  const tally = (kind: Change["kind"], noun: string) => {
    const n = changes.filter((change) => change.kind === kind).length;
    return n > 0 ? [`${kind} ${count(n, noun)}`] : [];
  };
  const named = changes
    .filter(({ kind }) => kind !== "merged" && kind !== "rated")
    .map(({ kind, lesson }) => `${kind} "${oneLine(lesson.text, 100)}"`);
  return [...named, ...tally("merged", "near-duplicate"), ...tally("rated", "lesson")].join("; ") || "nothing new";
}
