// A generator of inputs is a `same_output` command whose output changes with `PAWL_SIZE`.

export const SMALL = 1;
export const LARGE = 10;

/** Holds a folder for each generator that is not committed. Agents' sandboxes would not let one be built in `.pawl`. */
export const GENERATORS_FOLDER = ".pawl-inputs";

export interface SizesRequest {
  command: string;
  base: string;
  commit: string;
  /** For one run. */
  timeoutMs: number;
  /** For each size. At least three. */
  pairs: number;
}
