export interface Reporter {
  /** A line of progress, which is also stored for `pawl attach`. */
  say(text: string): void;
  warn(text: string): void;
  /** What is happening now. Each call replaces the last, and only live views show it. */
  activity(text: string): void;
}

/** For work that has no live view. */
export type Messages = Pick<Reporter, "say" | "warn">;
