import { z } from "zod";
import { DURATION_HINT, parseDuration } from "../../core/duration.ts";
import { type Amount, MEASURES, REPORT_FORMATS } from "../../core/metric.ts";
import { choice, oneOrMore, scalar, section, words, yesOrNo } from "../../platform/settings.ts";

const MOST_SLOTS = 64;

const command = words("a shell command (quote one that starts with [ or {)");
const globs = oneOrMore(words("a path or glob, such as test/**"));
const wholeNumber = scalar("a whole number, 0 or more", (text) => (/^\d{1,15}$/.test(text) ? Number(text) : undefined));

// poe-code gives its time limit in bare seconds.
const duration = scalar(DURATION_HINT, (text) => parseDuration(/^[\d.]+$/.test(text) ? `${text}s` : text));

const amount = scalar("a number or a percentage, 0 or more, such as 0.5 or 3%", parseAmount);

const score = scalar("a number in the metric's units", (text) => {
  const size = parseAmount(text.replace(/^[+-]/, ""));
  return size && !size.relative ? Number(text) : undefined;
});

/** Each slot gets one value of every variable. */
const slots = z
  .record(
    z.string(),
    oneOrMore(words("a value, such as 0")),
    "must give variables their values, as in { CUDA_VISIBLE_DEVICES: [0, 1] }",
  )
  .transform((variables, context) => {
    const entries = Object.entries(variables);
    const sizes = new Set(entries.map(([, values]) => values.length));
    const [size = 0] = sizes;
    const misnamed = entries.find(([name]) => !/^[A-Za-z_]\w*$/.test(name));
    if (misnamed) context.addIssue({ code: "custom", path: [misnamed[0]], message: "is no name of a variable." });
    else if (sizes.size !== 1 || size < 1 || size > MOST_SLOTS)
      context.addIssue({
        code: "custom",
        message: `must give each variable the same number of values, from 1 to ${MOST_SLOTS}.`,
      });
    return Array.from({ length: size }, (_, slot) =>
      Object.fromEntries(entries.map(([name, values]) => [name, values[slot] ?? ""])),
    );
  });

export function parseAmount(text: string): Amount | undefined {
  const [, digits, percent] = /^((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)$/i.exec(text) ?? [];
  const value = Number(digits) / (percent ? 100 : 1);
  return Number.isFinite(value) ? { value, relative: Boolean(percent) } : undefined;
}

/** Names are keys of plain objects. */
const metricName = scalar("a name for the metric", (text) =>
  text === "" || text in Object.prototype || /\p{Cc}/u.test(text) ? undefined : text,
);

const metricSettings = z.object({
  script: command,
  direction: choice(["maximize", "minimize", "stable"]),
  measure: choice(MEASURES),
  format: choice(REPORT_FORMATS),
  select: words("a glob on the names of benchmarks (quote one that starts with *)"),
  min_gain: amount,
  noise: amount,
  delta: amount,
  timeout: duration,
  holdout: yesOrNo,
  max: score,
  min: score,
  target: score,
  expensive: yesOrNo,
  early_stop: scalar("a percentage between 0 and 100, such as 30%", (text) => {
    const share = parseAmount(text);
    return share?.relative && share.value > 0 && share.value < 1 ? share.value : undefined;
  }),
});

const metric = section({ name: metricName, ...metricSettings.partial().shape });

const settings = z.object({
  agent: oneOrMore(words("an agent, such as claude-code or codex")),
  metric: oneOrMore(metric),
  serve: section({ run: command, ready: command.optional(), timeout: duration.optional() }),
  tests: command,
  same_output: oneOrMore(command),
  line_cost: scalar("a percentage, such as 0.1%", (text) => {
    const cost = parseAmount(text);
    return cost && (cost.relative || cost.value === 0) ? cost.value : undefined;
  }),
  checks: oneOrMore(command),
  review: scalar(
    "true, false or an agent, such as codex",
    (text) => yesOrNo.safeParse(text).data ?? (text || undefined),
  ),
  profile: scalar("auto, false, or a command that prints a profile", (text) =>
    text.toLowerCase() === "auto" ? true : (yesOrNo.safeParse(text).data ?? (text || undefined)),
  ),
  protect: globs,
  edit: globs,
  copy: globs,
  link: globs,
  link_writable: globs,
  artifacts: oneOrMore(words("the path of a file or folder")),
  slots,
  setup: command,
  build: command,
  search: choice(["greedy", "adaptive"]),
  max_experiments: wholeNumber,
  metric_timeout: duration,
  extends: yesOrNo,
  kind: choice(["experiment"]),
  version: scalar("1, the only version there is", (text) => (text === "1" ? 1 : undefined)),
  $schema: z.unknown(),
  baseline: z.unknown(),
  status: z.unknown(),
  agents: z.unknown(),
  maxKept: z.unknown(),
});

/** Every key is optional here, since a base may supply it. */
export const frontmatterSchema = section(settings.partial().shape);

export type Frontmatter = z.output<typeof frontmatterSchema>;

/** The keys of poe-code that Pawl accepts without applying, and what to use in their place. */
export const NOT_APPLIED = [
  ["agents", 'Name agents with "agent", or run any command with --agent-command.'],
  ["maxKept", "Limit a run with max_experiments, --max-time or --max-cost."],
] as const;

/** Undefined if the text has no frontmatter. `head` keeps the lines of the file, with a blank one for the fence. */
export function splitDoc(text: string): { head: string; body: string } | undefined {
  const lines = text.split("\n");
  const isFence = (line = "") => line.trimEnd() === "---";
  const open = lines.findIndex((line) => line.trim() !== "");
  const close = lines.findIndex((line, index) => index > open && isFence(line));
  if (!isFence(lines[open]?.trim()) || close < 0) return undefined;
  const body = lines.slice(close + 1).join("\n");
  return { head: lines.slice(0, close).with(open, "").join("\n"), body: body.trim() };
}
