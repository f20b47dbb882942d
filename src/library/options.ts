import { z } from "zod";
import { LONGEST } from "../core/duration.ts";
import { UsageError } from "../core/errors.ts";
import { REASONING_LEVELS } from "../core/reasoning.ts";
import { DEFAULT_LIMITS } from "../runs/stop-rules.ts";
import type { Agent, RunOptions } from "./types.ts";

const isFunction = (value: unknown) => typeof value === "function";
const text = z.string().regex(/\S/, "It cannot be blank");
const whole = z.int().nonnegative();
const milliseconds = z.number().positive().max(LONGEST);

const ownAgent = z.custom<Agent>(
  (value) => z.object({ name: text, run: z.custom(isFunction) }).safeParse(value).success,
  "An agent needs a name and a run function",
);

const shared = z.strictObject({
  cwd: text.default(() => process.cwd()),
  env: z.custom<NonNullable<RunOptions["env"]>>((value) => value instanceof Object).default(() => process.env),
  agents: z
    .array(z.union([text, ownAgent]))
    .min(1)
    .optional(),
  maxTimeMs: milliseconds.default(DEFAULT_LIMITS.maxTimeMs),
  maxCostUsd: z.number().positive().default(DEFAULT_LIMITS.maxCostUsd),
  agentTimeoutMs: milliseconds.default(DEFAULT_LIMITS.agentTimeoutMs),
  sandbox: z.boolean().default(true),
  review: z.union([z.boolean(), text]).optional(),
  reviewCommand: text.optional(),
  learn: z.boolean().default(true),
  learnModel: text.optional(),
  trials: z.boolean().default(true),
  reasoning: z.enum(REASONING_LEVELS).optional(),
  signal: z.instanceof(AbortSignal).default(() => new AbortController().signal),
  onLine: z.custom<NonNullable<RunOptions["onLine"]>>(isFunction).default(() => () => {}),
});

export type CheckedOptions = z.output<typeof shared>;

export const experimentOptions = shared.extend({
  maxExperiments: whole.optional(),
  parallel: whole.min(1).max(1000).optional(),
});

export const loopOptions = shared.extend({
  maxIterations: whole.optional(),
  stall: whole.optional(),
  check: text.optional(),
  until: text.optional(),
  tests: text.optional(),
  plan: text.optional(),
  reference: text.optional(),
  sameOutput: text.optional(),
  assistCommand: text.optional(),
  edit: z.array(text).optional(),
  copy: z.array(text).optional(),
  link: z.array(text).optional(),
  linkWritable: z.array(text).optional(),
  checkTimeoutMs: milliseconds.optional(),
  protect: z.array(text).optional(),
  setup: text.optional(),
});

/** A caller in plain JavaScript has no compiler to catch `maxCost` for `maxCostUsd`, and would spend the default. */
export function checkOptions<T extends CheckedOptions>(schema: z.ZodType<T>, options: unknown): T {
  const result = schema.safeParse(options);
  if (!result.success) throw new UsageError(`The options of the run are wrong:\n${z.prettifyError(result.error)}`);
  const { env, reasoning } = result.data;
  return reasoning ? { ...result.data, env: { ...env, PAWL_REASONING: reasoning } } : result.data;
}
