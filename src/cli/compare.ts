import { type Command, InvalidArgumentError, Option } from "commander";
import { MINUTE } from "../core/duration.ts";
import { UsageError } from "../core/errors.ts";
import { type Amount, type Format, MEASURES, type Measure, REPORT_FORMATS } from "../core/metric.ts";
import type { Direction } from "../core/verdict.ts";
import { deciding } from "../jobs/compare/compare.ts";
import { compareRevisions, type Subject, sideNames } from "../jobs/compare/revisions.ts";
import { loadExperiment } from "../jobs/experiment/doc.ts";
import { parseAmount } from "../jobs/experiment/frontmatter.ts";
import type { Workspace } from "../platform/workspace.ts";
import { comparisonJson, describeResults, progressBar } from "./compare-view.ts";
import { pickDoc } from "./experiment/pick-doc.ts";
import { repositoryHere } from "./here.ts";
import { untilInterrupted } from "./interrupt.ts";
import { print, printJson } from "./print.ts";
import { addFileFlags, duration, nonEmpty, oneOf } from "./run-flags.ts";

interface Flags extends Partial<Pick<Subject["checkout"], "setup" | "build" | "copy" | "link" | "linkWritable">> {
  run?: string;
  doc?: string;
  sandbox: boolean;
  measure?: Measure;
  format?: Format;
  select?: string;
  score?: string;
  direction?: Direction;
  minGain?: Amount;
  maxTime?: number;
  failOn?: "worse";
  json?: boolean;
}

const MAX_TIME_MS = 2 * MINUTE;

export function define(command: Command): void {
  addFileFlags(command)
    .argument("<base>", "the revision to compare with, such as main")
    .argument("[other]", "another revision (default: the working tree as it is)")
    .option("--run <command>", "the command to measure, run at the root of a clean checkout", nonEmpty)
    .addOption(
      new Option("--doc <name>", "take the metrics, set-up and build from an experiment doc")
        .argParser(nonEmpty)
        .conflicts(["run", "measure", "format", "select", "score", "direction"]),
    )
    .option("--setup <command>", "run once in each checkout", nonEmpty)
    .option("--build <command>", "run for each commit, and not measured", nonEmpty)
    .option("--no-sandbox", "run the commands with all of your rights")
    .addOption(oneOf("--measure <what>", "what Pawl measures (default: time)", MEASURES).conflicts(["format", "score"]))
    .addOption(oneOf("--format <tool>", "read this benchmark tool's report", REPORT_FORMATS).conflicts("score"))
    .option("--select <glob>", "with --format, the benchmarks that count (default: all)", nonEmpty)
    .option("--score <name>", "read the score of this name that the command prints", nonEmpty)
    .addOption(oneOf("--direction <direction>", "which way is better", ["minimize", "maximize", "stable"]))
    .option("--min-gain <amount>", "the smallest change that matters (default: 1%)", amount)
    .option("--max-time <duration>", "limit on measuring, after the first set-up and build (default: 2m)", duration)
    .addOption(oneOf("--fail-on <verdict>", "exit with 1 on this verdict", ["worse"]))
    .option("--json", "print one object")
    .action(compare);
}

function amount(text: string): Amount {
  const parsed = parseAmount(text.trim());
  if (!parsed?.value || (parsed.relative && parsed.value >= 1)) {
    throw new InvalidArgumentError(
      "Give a percentage between 0 and 100, such as 2%, or a number in the score's units.",
    );
  }
  return parsed;
}

async function compare(base: string, other: string | undefined, flags: Flags): Promise<void> {
  const { repository, workspace } = await repositoryHere();
  const limits = { maxTimeMs: flags.maxTime ?? MAX_TIME_MS, isGate: flags.failOn !== undefined };
  const request = { ...(await subjectOf(flags, workspace)), base, other, ...limits, sandbox: flags.sandbox };
  const bar = progressBar(request.maxTimeMs);
  const report = { say: bar.say, warn: (text: string) => bar.say(`warning: ${text}`), activity: bar.show };
  const results = await untilInterrupted((signal) =>
    compareRevisions(request, { repository, workspace, report, signal, startClock: bar.start }).finally(bar.end),
  );
  if (!results) return;
  if (flags.json) printJson(comparisonJson(results));
  else print(describeResults(results, sideNames(request)));
  if (deciding(results)?.verdict === flags.failOn) process.exitCode = 1;
}

async function subjectOf(flags: Flags, workspace: Workspace): Promise<Subject> {
  const { run, doc, measure, format, select, score, direction, minGain } = flags;
  const over = ({ setup, build, copy, link, linkWritable, ...rest }: Subject["checkout"]) => ({
    ...rest,
    setup: flags.setup ?? setup,
    build: flags.build ?? build,
    copy: flags.copy ?? copy,
    link: flags.link ?? link,
    linkWritable: flags.linkWritable ?? linkWritable,
  });
  if (doc !== undefined) {
    const { experiment } = loadExperiment(await pickDoc(doc, {}, workspace), workspace);
    // An agent may be the one who asks.
    const visible = experiment.metrics.filter(({ holdout, onlyLimit }) => !holdout && !onlyLimit);
    if (visible.length === 0)
      throw new UsageError(`${experiment.file}: every metric is a holdout or only a limit, and compare shows none.`);
    const metrics = visible.map((metric) => ({ ...metric, minGain: minGain ?? metric.minGain }));
    return { metrics, checkout: over(experiment.checkout) };
  }
  if (run === undefined)
    throw new UsageError('Say what to measure, as in --run "python bench.py", or give --doc NAME.');
  if (select !== undefined && !format)
    throw new UsageError("--select picks from a tool's report. Name the tool with --format.");
  if (score !== undefined && !direction)
    throw new UsageError("--score needs --direction minimize, maximize or stable.");
  const measured = format || score ? undefined : (measure ?? "time");
  const metric = {
    ...{ name: score ?? measured ?? "benchmark", command: run, measure: measured, format, select, minGain },
    ...{ direction: direction ?? "minimize", directionFromTool: !direction, holdout: false },
    timeoutMs: 2 * (flags.maxTime ?? MAX_TIME_MS),
  };
  return { metrics: [metric], checkout: over({ link: [] }) };
}
