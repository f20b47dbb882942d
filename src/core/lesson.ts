export const CATEGORIES = [
  "MISTAKE",
  "PATTERN",
  "PREFERENCE",
  "CODEBASE_INSIGHT",
  "STRATEGY",
  "WORKFLOW",
  "ENVIRONMENT",
  "RELATIONSHIP",
  "TERMINOLOGY",
  "CONSTRAINT",
  "DECISION",
  "TOOL_USAGE",
  "COMMUNICATION",
  "CONTEXT",
  "CORRECTION",
  "BOOKMARK",
  "SESSION_SUMMARY",
  "ERROR_RECOVERY",
  "SUCCESSFUL_STRATEGY",
  "ANTI_PATTERN",
  "USER_FEEDBACK",
  "RECOVERY_RECIPE",
  "FAILURE_SIGNAL",
] as const;

export type Category = (typeof CATEGORIES)[number];

export type LessonState = "draft" | "promoted" | "in-use" | "archived";

/** What an agent may be given. Drafts are not, or unreviewed text planted in one session would reach the next. */
export const ACTIVE_STATES: LessonState[] = ["promoted", "in-use"];

/** Who wrote a lesson's text. All but `user` are machine-written. */
export type Source =
  | { kind: "user" }
  | { kind: "reflector"; run: string; attempt: number; agent: string }
  | { kind: "import"; file: string; id?: string; section?: string }
  | { kind: "detector"; detector: string; agent: string }
  /** Proposed by an agent through a tool. */
  | { kind: "agent"; agent: string };

/** Something that the user typed, which may hold a standing wish. */
export interface Statement {
  /** The last three are the reason that was given for one. */
  kind: "message" | "steering" | "denial" | "undo" | "drop";
  text: string;
  /** What was denied, undone or dropped. It may be an agent's text, and so is no source of wishes. */
  about?: string;
}

/** The reflector's opinion of a lesson in one attempt. */
export type Rating = "helpful" | "harmful" | "neutral";

export interface NewLesson {
  text: string;
  category: Category;
  source: Source;
  tags?: string[];
  /** What was seen that supports it. */
  evidence?: string[];
  /** The text repeats tool output, which is data and must be shown as a quote. */
  quote?: boolean;
  confidence?: number;
  /** Default: promoted. */
  state?: LessonState;
}

/** Times are ISO 8601. */
export interface Lesson extends Required<NewLesson> {
  id: string;
  /** Counts from 1, and grows with each rewrite. Earlier texts stay in the lesson's history. */
  version: number;
  pinned: boolean;
  ratings: Record<Rating, number>;
  /** How many prompts it has been in. */
  uses: number;
  createdAt: string;
  updatedAt: string;
  lastUsedAt: string | null;
  /** The user added it for every workspace. */
  global?: true;
}

export function isActive({ state }: Pick<Lesson, "state">): boolean {
  return ACTIVE_STATES.includes(state);
}

export function isUserWritten({ source }: Pick<Lesson, "source">): boolean {
  return source.kind === "user";
}

/** What a person wrote or pinned is never on trial, and not the reflector's to change. */
export function isUserManaged(lesson: Lesson): boolean {
  return isUserWritten(lesson) || lesson.pinned;
}
