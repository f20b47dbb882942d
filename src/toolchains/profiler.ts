import type { Finished } from "../platform/output.ts";

export interface Frame {
  name: string;
  /** Its full path, if it is known. */
  file?: string;
  /** Where it starts. */
  line?: number;
  /** The line that was running. */
  at?: number;
}

export interface Sample {
  /** In any unit, since only shares are shown. */
  weight: number;
  /** The function that ran, and then its callers, as far as they are known. */
  stack: Frame[];
  /** `native` is code in another language, and `memory` is allocation and garbage collection. */
  kind?: "native" | "memory";
  /** Whether the program was still starting, or loading its modules. */
  isStartup?: boolean;
}

export interface ProfilerContext {
  /** The checkout, and its environment. */
  dir: string;
  env: Record<string, string | undefined>;
  /** An empty folder outside the checkout. */
  scratch: string;
  /** All that is committed, from `dir`. */
  files: string[];
  /** Of the sources of the languages that this profiler serves. */
  extensions: string[];
  isProjectFile(file: string): boolean;
  /** Runs a command in the checkout, and throws `ProfileFailed` if it fails. */
  run(command: string, env?: Record<string, string>, onLine?: (line: string) => void): Promise<Finished>;
}

export interface Profiler {
  name: string;
  /** The only commands that it can profile, if there are others. */
  command?: RegExp;
  sample(command: string, context: ProfilerContext): Promise<Sample[]>;
  /** Where memory is allocated. It is asked after `sample`, in the same folder, and only if memory takes much time. */
  allocations?(command: string, context: ProfilerContext): Promise<Sample[]>;
}

/** Its message says why, and continues "There is no profile: …". */
export class ProfileFailed extends Error {}

/** For `catch`, where the work can go on without a profile. */
export function withoutProfile(error: unknown): undefined {
  if (!(error instanceof ProfileFailed)) throw error;
}
