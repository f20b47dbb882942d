import type { Command } from "commander";
import { table } from "../../core/text.ts";
import { type Figures, LearningStats, learningFigures } from "../../learning/stats.ts";
import { TrialStore } from "../../learning/trials/trial-store.ts";
import { ALL_STATES } from "../../memory/lesson-store.ts";
import { note, print, printJson } from "../print.ts";
import { withLessons } from "./shared.ts";

const DAYS_SHOWN = 30;

const percent = (rate: number | null) => (rate === null ? "-" : `${Math.round(rate * 100)}%`);

const COLUMNS: Record<string, (figures: Figures) => string | number> = {
  turns: (it) => it.turns,
  success: (it) => percent(it.successRate),
  "retries/turn": (it) => it.retriesPerTurn?.toFixed(1) ?? "-",
  "tool errors": (it) => percent(it.toolErrorRate),
  "with lessons": (it) => percent(it.lessonUseRate),
  promoted: (it) => it.promotions,
  retired: (it) => it.retirements,
};

export function define(command: Command): void {
  command.option("--json", "print one object, with the total and every day").action(({ json }: { json?: boolean }) =>
    withLessons((store, workspace) => {
      const [stats, trialStore] = [new LearningStats(workspace), new TrialStore(workspace)];
      const lessons = store.list(ALL_STATES).filter(({ global }) => !global);
      const { total, days } = learningFigures({ lessons, history: store.history, stats, trialStore });
      stats.close();
      trialStore.close();
      if (json) printJson({ total, days });
      else if (days.length === 0) note("There are no figures yet. They come from runs and chats in this workspace.");
      else print(`${byDay([...days.slice(-DAYS_SHOWN), { ...total, day: "in all" }])}\n\n${trials(total)}`);
    }),
  );
}

function byDay(rows: ({ day: string } & Figures)[]): string {
  const cellsOf = (row: Figures) => Object.entries(COLUMNS).map(([name, of]) => String(of(row)).padStart(name.length));
  return table([["day (UTC)", ...Object.keys(COLUMNS)], ...rows.map((row) => [row.day, ...cellsOf(row)])]).join("\n");
}

function trials({ provenHelpful, provenHarmful, rollbacks }: Figures): string {
  return `Trials: ${provenHelpful} found helpful, ${provenHarmful} found harmful, ${rollbacks} rolled back`;
}
