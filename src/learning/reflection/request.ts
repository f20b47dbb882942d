import { isUserManaged, type Lesson } from "../../core/lesson.ts";
import { joinLines, oneLine } from "../../core/text.ts";
import type { Lessons } from "../../memory/lesson-store.ts";
import { printable } from "../../platform/terminal-text.ts";
import { type Workspace, withoutCheckouts } from "../../platform/workspace.ts";
import type { Reflectable } from "../learner.ts";
import { summarizeDiff } from "./diff-summary.ts";
import { countTokens, excerpt, fitLine, tokensIfWithin } from "./excerpt.ts";
import { INCONCLUSIVE, INSTRUCTIONS, QUESTION } from "./instructions.ts";
import { isGarbled, replySchema } from "./operations.ts";
import type { Question } from "./reflector.ts";
import { failuresIn, summarizeTrace, traceSteps } from "./trace-summary.ts";

export const REQUEST_TOKENS = 10_000;
/** For the tags, and for what a provider or an agent's program adds. */
const WRAPPING_TOKENS = 500;
const OTHER_LESSONS_TOKENS = 600;
/** The parts of the room that each section is sure of. What one does not need goes to the others. */
const SHARES = { reason: 1, output: 3, given: 4, task: 7, diff: 5, trace: 10 };
type Section = keyof typeof SHARES;
/** A section may come out a little longer than its text, as when a diff gets its headers. */
const SLACK_TOKENS = 20;
const NEAREST = 6;

export interface ReflectionRequest extends Question {
  /** The lessons that the reflector sees, which are all that it may change. */
  shown: string[];
  /** The tool output that it sees. */
  outputs: string[];
  /** The calls that it sees to have worked, and their outputs. */
  routine: string[];
  /** Each failed command with its error, on one line. */
  failures: string[];
}

export function buildRequest(episode: Reflectable, lessons: Lessons, workspace: Workspace): ReflectionRequest {
  // A checkout's long path would fill a stack trace's share of the tokens, and is of no use in a lesson.
  const mask = (text: string) => lessons.mask(printable(withoutCheckouts(text, workspace)));
  const { status, gate, feedback } = episode;
  const given = episode.lessons.flatMap((id) => lessons.get(id) ?? []).filter(({ state }) => state !== "archived");
  const whole = {
    reason: mask(feedback.reason),
    output: mask(feedback.output ?? ""),
    given: list(given, REQUEST_TOKENS),
    task: mask(episode.task),
    diff: mask(episode.diff ?? ""),
    trace: traceSteps(episode.trace)
      .map(({ call, text }) => `called ${call?.command ?? call?.path}\n${text}`)
      .join("\n"),
  };
  const free = REQUEST_TOKENS - WRAPPING_TOKENS - OTHER_LESSONS_TOKENS - countTokens(INSTRUCTIONS + QUESTION);
  const tokens = allocate(whole, free);

  const [reason, output] = [excerpt(whole.reason, tokens.reason), excerpt(whole.output, tokens.output)];
  const diff = summarizeDiff(whole.diff, tokens.diff, `${reason}\n${output}`);
  const outcome = episode.feedback.inconclusive ? INCONCLUSIVE : status;
  const verdict = joinLines([gate ? `${status}, by the ${gate} gate` : outcome, reason, output]);
  const opening = [
    section("task", excerpt(whole.task, tokens.task, `${reason}\n${output}\n${diff}`)),
    ...(episode.diff === undefined ? [] : [section("diff", diff)]),
    section("verdict", verdict),
    section("lessons_given", list(given, tokens.given)),
  ].join("\n");

  const room = free - countTokens(opening);
  const trace = summarizeTrace(episode.trace, room, mask);
  const others = lessons
    .search(`${output}\n${trace.text}`, NEAREST + given.length)
    .filter(({ id }) => !episode.lessons.includes(id))
    .slice(0, NEAREST);
  return {
    system: INSTRUCTIONS,
    isGarbled,
    schema: replySchema,
    prompt: [
      opening,
      section("other_lessons", list(others, OTHER_LESSONS_TOKENS)),
      section("trace", trace.text),
      QUESTION,
    ].join("\n"),
    shown: [...given, ...others].map(({ id }) => id),
    outputs: [output, ...trace.outputs],
    routine: trace.routine,
    failures: failuresIn(episode.trace).map((it) => oneLine(mask(it), 300)),
  };
}

/** Weighted max-min sharing: the sections that need least for their share are served first. */
function allocate(texts: Record<Section, string>, room: number): Record<Section, number> {
  const tokens = { ...SHARES };
  const needs = (Object.keys(SHARES) as Section[])
    .map((name) => ({ name, need: Math.min(room, tokensIfWithin(texts[name], room) + SLACK_TOKENS) }))
    .sort((a, b) => a.need / SHARES[a.name] - b.need / SHARES[b.name]);
  let [left, shares] = [room, Object.values(SHARES).reduce((sum, share) => sum + share)];
  for (const { name, need } of needs) {
    tokens[name] = Math.min(need, Math.floor((left * SHARES[name]) / shares));
    left -= tokens[name];
    shares -= SHARES[name];
  }
  return tokens;
}

function section(name: string, body: string): string {
  return `<${name}>\n${body || "(none)"}\n</${name}>`;
}

function markOf(lesson: Lesson): string {
  return isUserManaged(lesson) ? " (fixed)" : lesson.state === "draft" ? " (draft)" : "";
}

/** The shortest go first, so that the long ones share what they leave. */
function list(lessons: Lesson[], tokens: number): string {
  let room = tokens;
  return lessons
    .map((lesson) => `[${lesson.id}]${markOf(lesson)} ${oneLine(lesson.text, Infinity)}`)
    .sort((a, b) => a.length - b.length)
    .map((line, index) => {
      const cut = fitLine(line, Math.floor(room / (lessons.length - index)) - 1);
      room -= countTokens(cut) + 1;
      return cut;
    })
    .join("\n");
}
