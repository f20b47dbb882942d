/** A fault that the user can act on. Its message names the cause and the cure, and is shown without a stack trace. */
export class PawlError extends Error {
  readonly exitCode: number = 1;
}

/** Bad usage, doc or config. The message starts with the file and line, where there is one. */
export class UsageError extends PawlError {
  override readonly exitCode = 2;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Undefined if the system refuses: a file may be missing or another user's, a disk full, and a process gone. */
export function unlessRefused<T>(access: () => T): T | undefined {
  try {
    return access();
  } catch (error) {
    if (codeOf(error)) return undefined;
    throw error;
  }
}
