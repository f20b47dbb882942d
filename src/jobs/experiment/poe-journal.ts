import { z } from "zod";
import { embeddedJson } from "../../core/json.ts";
import { fitting, formatScore, oneLine } from "../../core/text.ts";
import { MEGABYTE, readTextIfPresent } from "../../platform/text-file.ts";
import type { Experiment } from "./doc.ts";

const LIMIT_BYTES = 2800;

const entrySchema = z.object({
  commit: z.string().catch(""),
  status: z.string(),
  scores: z.record(z.string(), z.number()).optional().catch(undefined),
  score: z.number().optional().catch(undefined),
  output: z.string().catch(""),
  agentOutput: z.string().catch(""),
});
type Entry = z.output<typeof entrySchema>;

export function poeJournalOf(doc: string): string {
  return `${doc.replace(/\.md$/i, "")}.journal.jsonl`;
}

/** The latest entries of a poe-code journal beside the doc, a line each, oldest first. Empty if there is none. */
export function poeHistory(experiment: Experiment): string {
  const entries = (readTextIfPresent(poeJournalOf(experiment.file), 64 * MEGABYTE) ?? "")
    .split("\n")
    .flatMap(entriesOf);
  const latestFirst = entries.toReversed().map((entry) => describe(entry, experiment));
  return fitting(latestFirst, LIMIT_BYTES).reverse().join("\n");
}

/** Objects may run together on a line. One that a crash cut short is passed over. */
function entriesOf(line: string): Entry[] {
  return embeddedJson(line).flatMap((value) => entrySchema.safeParse(value).data ?? []);
}

function describe(entry: Entry, { metrics }: Experiment): string {
  const embedded = [...entry.output.matchAll(/^(.+): score=(\S+), passed=/gm)];
  const scores = new Map(
    entry.scores ? Object.entries(entry.scores) : embedded.map(([, name, score]) => [name ?? "", Number(score)]),
  );
  const shown = metrics.flatMap(({ name, holdout }) => {
    const score = scores.get(name) ?? (metrics.length === 1 ? entry.score : undefined);
    return holdout || score === undefined || Number.isNaN(score) ? [] : [`${name} ${formatScore(score)}`];
  });
  // Free text may quote a holdout's score, in any form.
  const mayQuote = !metrics.some(({ holdout }) => holdout);
  const words = mayQuote ? entry.agentOutput || (embedded.length === 0 ? entry.output : "") : "";
  const parts = [oneLine(`${entry.status} ${entry.commit}`, 60), shown.join(", "), words];
  return `- ${oneLine(parts.filter(Boolean).join(": "), 300)}`;
}
