import type { Insight } from "../../core/insight.ts";
import type { Category, Lesson, Source } from "../../core/lesson.ts";
import type { TraceEvent } from "../../core/trace.ts";
import type { Lessons } from "../../memory/lessons.ts";
import { similarity } from "../../memory/similarity.ts";
import { type Workspace, withoutCheckouts } from "../../platform/workspace.ts";
import { DETECTORS } from "./all.ts";
import { gistOf } from "./commands.ts";
import type { Reading } from "./detector.ts";
import { digest, errorTag } from "./errors.ts";
import type { Retrospective } from "./retrospective.ts";
import { setbacksOf } from "./setbacks.ts";
import { Sightings, type Subject, type Tally } from "./sightings.ts";
import { type Step, stepsOf } from "./steps.ts";
import { wordingOf } from "./wording.ts";

export interface ObservedTurn {
  /** The same id counts once. */
  id: string;
  agent: string;
  trace: TraceEvent[];
  /** Only what a person typed. */
  userText?: string;
}

export interface Observed {
  promoted: Lesson[];
  /** Lines for the workspace's instruction file: what the user has now said more than once. */
  proposals: string[];
  steps: Step[];
}

const PROMOTED_FROM = 0.7;
const SAME_WISH = 0.6;
const CURES: Category[] = ["ERROR_RECOVERY", "RECOVERY_RECIPE"];

/** 0.4, and 0.2 for each further turn. */
const confidenceAfter = (turns: number) => Math.min(turns + 1, 5) / 5;

/** Runs the detectors on each turn, counts what recurs, and keeps its lessons in step. It does not own `lessons`. */
export class Observer {
  private opened: Sightings | undefined;

  constructor(
    private readonly workspace: Workspace,
    private readonly lessons: Lessons,
  ) {}

  async observe({ id, agent, trace, userText = "" }: ObservedTurn): Promise<Observed> {
    const steps = stepsOf(trace);
    const completed = !trace.some((event) => event.type === "end" && event.ending.reason !== "completed");
    return this.detect(id, agent, { steps, setbacks: setbacksOf(steps), completed, userText });
  }

  /** When a chat closes. Its summary stays a draft, which no agent is given. */
  async review(id: string, agent: string, chat: Retrospective): Promise<void> {
    await this.detect(id, agent, chat.lateCures());
    const summary = chat.summary();
    if (!summary) return;
    await this.lessons.add({
      text: this.withRelativePaths(summary),
      category: "SESSION_SUMMARY",
      source: { kind: "detector", detector: "retrospective", agent },
      confidence: confidenceAfter(1),
      state: "draft",
    });
  }

  /** A proposal is not made again once it is answered. As a rule in `file`, it needs no lesson. */
  settle(proposal: string, file: string | undefined): void {
    const lesson = this.sightings.answer(proposal, file ? "yes" : "no");
    if (file) this.shelve(lesson, `it is now a rule in ${file}`);
  }

  close(): void {
    this.opened?.close();
  }

  private get sightings(): Sightings {
    this.opened ??= new Sightings(this.workspace.storeDir);
    return this.opened;
  }

  private async detect(turn: string, agent: string, reading: Reading): Promise<Observed> {
    this.retract(reading);
    const observed: Observed = { promoted: [], proposals: [], steps: reading.steps };
    for (const [detector, detect] of Object.entries(DETECTORS)) {
      for (const seen of detect(reading)) {
        if (this.hasKnownCure(seen)) continue;
        const insight = seen.type === "pattern" ? { ...seen, text: await this.asFirstSaid(seen.text) } : seen;
        const subject = subjectOf(insight);
        const tally = this.sightings.add(subject, turn);
        if (!tally || tally.answer === "yes") continue;
        if (subject.wish && tally.turns > 1 && !tally.answer) observed.proposals.push(subject.wish);
        const promoted = await this.learn(insight, subject.key, tally, { kind: "detector", detector, agent });
        if (promoted) observed.promoted.push(promoted);
      }
    }
    return observed;
  }

  /** A turn that missed the way around an error does not make it a dead end. */
  private hasKnownCure(insight: Insight): boolean {
    if (insight.type !== "failure" && (insight.type !== "error" || insight.fix)) return false;
    const cures = ({ category, state }: Lesson) => CURES.includes(category) && state !== "archived";
    return this.lessons.tagged(errorTag(insight.failure)).some(cures);
  }

  /** A fault that has passed is no rule, and nor is "no way around it" once there is one. */
  private retract({ steps, setbacks }: Reading): void {
    const worked = new Set(steps.filter(({ gist, failed }) => gist && !failed).map(({ gist }) => gist));
    for (const gist of worked) {
      for (const key of this.sightings.keysDisprovedBy(digest(gist))) {
        this.shelve(this.sightings.drop(key), "its command has since worked");
      }
    }
    for (const { failure, outcome } of setbacks) {
      if (outcome.kind === "replaced") this.shelve(this.sightings.drop(failure.signature), "a fix has been found");
    }
  }

  private shelve(id: string | undefined, reason: string): void {
    const lesson = id === undefined ? undefined : this.lessons.get(id);
    if (lesson && isOurs(lesson) && !lesson.pinned) this.lessons.shelve(lesson.id, reason);
  }

  /** Returns the lesson if this sighting promotes it. */
  private async learn(insight: Insight, key: string, tally: Tally, source: Source): Promise<Lesson | undefined> {
    const confidence = confidenceAfter(tally.turns);
    if (confidence < PROMOTED_FROM && !deservesDraft(insight)) return undefined;
    let lesson = tally.lesson ? this.lessons.get(tally.lesson) : undefined;
    // A lesson that is gone was forgotten by the user, and has to be earned anew.
    if (tally.lesson && !lesson) return void this.sightings.drop(key);
    if (!lesson) {
      const wording = await wordingOf(insight, (text) => this.lessons.mask(this.withRelativePaths(text)));
      ({ lesson } = await this.lessons.add({ ...wording, source, confidence, state: "draft" }));
      this.sightings.link(key, lesson.id);
    }
    if (!isOurs(lesson)) return undefined;
    if (lesson.confidence !== confidence) this.lessons.setConfidence(lesson.id, confidence);
    if (lesson.state !== "draft" || confidence < PROMOTED_FROM) return undefined;
    this.lessons.setState(lesson.id, "promoted", `seen in ${tally.turns} turns`);
    return this.lessons.get(lesson.id);
  }

  private async asFirstSaid(wish: string): Promise<string> {
    const masked = await this.lessons.mask(wish);
    return this.sightings.wishes().find((earlier) => similarity(earlier, masked) >= SAME_WISH) ?? masked;
  }

  private withRelativePaths(text: string): string {
    return withoutCheckouts(text, this.workspace).replaceAll(`${this.workspace.root}/`, "./");
  }
}

function isOurs({ source, state }: Lesson): boolean {
  return source.kind === "detector" && state !== "archived";
}

/** A cure or a wish is worth a look at first sight. Dead ends and routines are common, and are only counted. */
function deservesDraft(insight: Insight): boolean {
  return insight.type === "pattern" || insight.type === "recovery" || (insight.type === "error" && !!insight.fix);
}

function subjectOf(insight: Insight): Subject {
  const keyOf = (start: string, commands: string[]) => digest([start, ...commands.map(gistOf)].join("\n"));
  switch (insight.type) {
    case "error":
    case "failure": {
      const { signature, command } = insight.failure;
      const key = insight.type === "error" && insight.fix ? keyOf(`fix ${signature}`, [insight.fix]) : signature;
      return { key, disprovedBy: digest(gistOf(command)), wish: null };
    }
    case "recovery":
      return { key: keyOf(`recipe ${insight.failure.signature}`, insight.steps), disprovedBy: null, wish: null };
    case "success":
      return { key: keyOf("sequence", insight.commands), disprovedBy: null, wish: null };
    case "pattern":
      return { key: digest(insight.text), disprovedBy: null, wish: insight.text };
  }
}
