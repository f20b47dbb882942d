export type ErrorClass = "ENCODING" | "PATH_NOT_FOUND" | "PERMISSION" | "TIMEOUT" | "SIZE_LIMIT" | "SYNTAX" | "UNKNOWN";

/** What stood in a command's way, when it was not the code. */
export type Signal = "dependency-missing" | "capability-mismatch" | "permission-denied" | "timeout" | "broken";

export interface Failure {
  command: string;
  /** The line of its output that says the most. It is a tool's text, and so data. */
  message: string;
  errorClass: ErrorClass;
  /** The program that the shell did not find, if that is the error. */
  missing?: string;
  /** The same for the same failure, whichever agent met it and in whichever checkout. */
  signature: string;
}

/** What a detector saw in one turn. */
export type Insight =
  /** `fix` is the command that worked in its place. Without one, this is an anti-pattern. */
  | { type: "error"; failure: Failure; fix: string | null }
  /** The command that failed worked after these others. */
  | { type: "recovery"; failure: Failure; steps: string[] }
  | { type: "failure"; failure: Failure; signal: Signal }
  | { type: "success"; commands: string[] };
