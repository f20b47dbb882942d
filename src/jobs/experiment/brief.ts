import { basename } from "node:path";
import { type Amount, LOAD_FORMATS, type Metric } from "../../core/metric.ts";
import { describeOutput } from "../../core/run-output.ts";
import { formatScore, indent, joinParagraphs } from "../../core/text.ts";
import type { Scores, Standing } from "../../core/verdict.ts";
import { readTextIfIntact } from "../../platform/text-file.ts";
import type { BriefContext } from "../../runs/job.ts";
import type { Experiment } from "./doc.ts";
import { splitDoc } from "./frontmatter.ts";
import { checksToFace, howToWork } from "./instructions.ts";
import { poeHistory } from "./poe-journal.ts";
import { fillTemplate } from "./run-template.ts";

const LOG_SHOWN = 2500;

const GOALS = { maximize: "higher is better", minimize: "lower is better", stable: "must not change" };

const MEASURED = {
  time: "the elapsed time",
  cpu: "the processor time",
  instructions: "the instruction count",
  memory: "the peak memory",
};

/** The start of each attempt's prompt. Users steer a running experiment by editing the doc's body. */
export function experimentBrief(experiment: Experiment, template?: string): (context: BriefContext) => string {
  const { metrics, file, name } = experiment;
  const history = poeHistory(experiment);
  const keep = metrics.every(({ direction }) => direction === "stable")
    ? "every metric passes and none moves"
    : "every metric passes, none gets worse, and at least one gets better by more than its noise";
  let body = experiment.brief;

  return ({ n, timeoutMs, criteria, scores, standing = [] }) => {
    body = currentBody(file) || body;
    const described = metrics
      .map((metric) =>
        describe(
          metric,
          scores,
          standing.find((each) => each.metric === metric.name),
        ),
      )
      .join("\n");
    const opening =
      template === undefined
        ? body
        : fillTemplate(template, {
            body,
            metrics: described,
            baseline: JSON.stringify(scores),
            journal: "(see the history below)",
            crash_output: "",
            experiment_index: String(n),
            doc_name: name,
            // The full path would lead the agent out of its checkout, into the user's.
            doc_path: basename(file),
          });
    const sections = [
      opening,
      `## How attempt ${n} is judged\n\nThe metrics:\n${described}`,
      `Your work is kept if ${keep}.`,
      bestRun(standing),
      criteria && checksToFace(criteria),
      criteria && howToWork(criteria, { timeoutMs, oneIdea: standing.some(({ expensive }) => expensive) }),
      history && `## Earlier attempts, from poe-code's journal\n\nPawl did not measure these.\n${history}`,
    ];
    return joinParagraphs(sections);
  };
}

function bestRun(standing: Standing[]): string {
  const outputs = standing.flatMap(({ output }) => output ?? []);
  const parts = new Set([
    ...outputs.flatMap((output) => describeOutput(output, 20)),
    ...outputs.flatMap(({ log }) => (log ? `The end of its log:\n${indent(log.slice(-LOG_SHOWN))}` : [])),
  ]);
  return parts.size > 0 ? ["## A run of the best commit", ...parts].join("\n") : "";
}

export function currentBody(file: string): string | undefined {
  return splitDoc(readTextIfIntact(file) ?? "")?.body;
}

function describe(metric: Metric, scores: Scores, standing: Standing | undefined): string {
  const { name, holdout, command, minGain, delta, measure, format, select, serve } = metric;
  const isLoad = LOAD_FORMATS.some((each) => each === format);
  const goal = metric.onlyLimit
    ? "only a limit"
    : GOALS[(metric.directionFromTool && standing?.direction) || metric.direction];
  if (holdout) return `- ${name}: ${goal}; held out, so you are not told its scores`;
  const score = scores[name];
  const facts = [
    goal,
    score !== undefined && `now ${[formatScore(score), standing?.unit].filter(Boolean).join(" ")}`,
    metric.max !== undefined && `at most ${metric.max}`,
    metric.min !== undefined && `at least ${metric.min}`,
    metric.target !== undefined && `the target is ${metric.target}`,
    metric.earlyStop && `a run that is clearly behind after ${formatScore(100 * metric.earlyStop)}% is ended`,
    minGain && `a gain counts from ${formatAmount(minGain)}`,
    delta && `tolerance ${formatAmount(delta)}`,
    measure ? `${MEASURED[measure]} of \`${command}\`` : `measured by \`${command}\``,
    serve && `against the server \`${serve.run}\`, which listens on $PAWL_PORT`,
    isLoad && "no request may fail",
    format &&
      !isLoad &&
      `the geometric mean of ${select ? `the benchmarks that match ${select}` : "its benchmarks"}, none of which may disappear`,
    standing?.note,
  ];
  return `- ${name}: ${facts.filter(Boolean).join("; ")}`;
}

function formatAmount({ value, relative }: Amount): string {
  return relative ? `${formatScore(value * 100)}%` : formatScore(value);
}
