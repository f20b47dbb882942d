import { messageOf } from "../core/errors.ts";
import { ACTIVE_STATES } from "../core/lesson.ts";
import type { Messages } from "../core/reporter.ts";
import { count, oneLine } from "../core/text.ts";
import { consolidate } from "../memory/consolidate.ts";
import { LessonStore } from "../memory/lesson-store.ts";
import { wishesInFile } from "../memory/sharing.ts";
import type { Workspace } from "../platform/workspace.ts";
import { errorTagsOf } from "./detectors/failures.ts";
import { Observer } from "./detectors/observer.ts";
import { type Dropped, retireLessons } from "./drops.ts";
import type { Episode, Learned } from "./learner.ts";
import { chooseLessons, render } from "./recall.ts";
import { Reflections } from "./reflection/reflections.ts";
import type { Reflector } from "./reflection/reflector.ts";
import { lessonsNeeded } from "./reminders.ts";
import { LearningStats } from "./stats.ts";
import { describeWithholding } from "./trials/summary.ts";
import { TrialStore } from "./trials/trial-store.ts";
import { Trials } from "./trials/trials.ts";
import { Wishes } from "./wishes/wishes.ts";

const UNCHECKED = "(This may have been meant for one occasion only.) ";
const MOST_NEEDED = 12;
/** More than fit, unless they are very short. */
const MATCHES = 40;
const NO_REFLECTION =
  "no reflection, since there is no model: set an API key, or --learn-model. Stored lessons are still recalled";

/** The learner of one run. It supplies lessons before an attempt, and learns from its trace and verdict afterwards. */
export class RunLearner {
  /** How it learns and who pays, for the run's first lines. */
  readonly description: string;
  /** False without a model, when `learn` does nothing. */
  readonly reflects: boolean;
  private readonly wishes: Wishes;
  private readonly lessons: LessonStore;
  private readonly trialStore: TrialStore;
  private readonly stats: LearningStats;
  private readonly observer: Observer;
  private readonly trials: Trials;
  private readonly withholds: boolean;
  private readonly reflections: Reflections;
  /** The ids of the lessons that the latest attempts' errors and files called for. */
  private needed: string[] = [];
  private warned = false;

  constructor(
    private readonly workspace: Workspace,
    reflector: Reflector | undefined,
    private readonly report: Messages,
    { trials = true, random = Math.random } = {},
  ) {
    this.description = reflector?.description ?? NO_REFLECTION;
    this.reflects = reflector !== undefined;
    this.lessons = new LessonStore(workspace, report.warn);
    this.trialStore = new TrialStore(workspace);
    this.stats = new LearningStats(workspace);
    this.observer = new Observer(workspace, this.lessons);
    this.wishes = new Wishes(workspace, this.lessons, report);
    this.withholds = trials;
    this.trials = new Trials(this.trialStore, this.lessons, random);
    this.reflections = new Reflections(workspace, this.lessons, reflector, report);
  }

  /** Has the reflector read the reasons for drops, and the wishes that no model has checked. */
  readWishes(signal: AbortSignal): Promise<Learned> {
    return this.reflections.asking("run", signal, (ask) => this.wishes.read(ask));
  }

  /** Follows the drops and AGENTS.md. Returns the ids of the wishes in that file, as it is in `commit` if that is given. */
  followUser(dropped: Dropped[], commit?: string): Promise<string[]> {
    for (const keep of dropped) retireLessons(this.lessons, keep, this.report);
    return wishesInFile(this.workspace, this.lessons, (text) => this.report.say(text), commit);
  }

  /** The lessons for a prompt, less those `inFile` and those that trials withhold. `known` is for `reminderFor`. */
  recall(task: string, inFile: string[] = []) {
    const { lessons } = this;
    const latest = [...this.reflections.latest, ...this.needed].flatMap((id) => lessons.get(id) ?? []);
    const likely = [...latest, ...lessons.search(task, MATCHES, ACTIVE_STATES)];
    const { chosen, whole, warning } = chooseLessons(lessons, likely, inFile);
    if (warning && !this.warned) this.report.warn(warning);
    this.warned ||= warning !== undefined;
    const { trials, given } = this.withholds ? this.trials.assign(chosen) : { trials: [], given: chosen };
    const withheld = chosen.filter((lesson) => !given.includes(lesson));
    if (withheld.length > 0) this.report.say(describeWithholding(withheld));
    const unchecked = this.wishes.unchecked();
    const marked = given.map((it) => (unchecked.includes(it.id) ? { ...it, text: UNCHECKED + it.text } : it));
    const { text, ids } = render(marked);
    const known = whole ? undefined : [...inFile, ...chosen.map(({ id }) => id)];
    return { text, ids: ids.filter((id) => !withheld.some((it) => it.id === id)), trials, known };
  }

  /** All that needs no model: trials, detectors and figures. An episode counts once, however often it is passed in. */
  async observe(episode: Episode): Promise<void> {
    const { id, attempt, agent, trace, status, lessons } = episode;
    try {
      const needed = lessonsNeeded(this.lessons, trace).map((lesson) => lesson.id);
      this.needed = [...new Set([...needed, ...this.needed])].slice(0, MOST_NEEDED);
      if (this.hasObserved(id)) return;
      for (const line of this.trials.count(episode, errorTagsOf(trace))) this.report.say(line);
      for (const { text } of (await this.observer.observe({ id, agent, trace })).promoted)
        this.report.say(`Learned from attempt ${attempt} and earlier turns: "${oneLine(text, 200)}"`);
      // Last, since it marks the episode as observed. A use counts here, so a turn that its provider refused is none.
      if (this.stats.recordTurn({ id, trace, succeeded: status === "kept", lessons })) this.lessons.markUsed(lessons);
    } catch (error) {
      this.report.warn(`Learning from attempt ${attempt} failed, and the run goes on: ${messageOf(error)}`);
    }
  }

  hasObserved(episode: string): boolean {
    return this.stats.has(episode);
  }

  /** A reflection that fails is reported. This throws only when the signal aborts. */
  learn(episode: Episode, signal: AbortSignal): Promise<Learned> {
    return this.reflections.on(episode, signal);
  }

  /** At the end of a run. It reports a failure, and stops quietly on the signal. */
  async consolidate(signal: AbortSignal): Promise<void> {
    try {
      const { duplicates, merged, contradicted, archived } = await consolidate(this.lessons, new Date(), signal);
      if (duplicates + merged > 0) this.report.say(`Merged ${count(duplicates + merged, "lesson")} into similar ones`);
      if (contradicted > 0) this.report.say(`Archived ${count(contradicted, "lesson")} that a newer one contradicts`);
      if (archived > 0) this.report.say(`Archived ${count(archived, "lesson")} that had long gone unused`);
    } catch (error) {
      if (!signal.aborted) this.report.warn(`The lessons were not consolidated: ${messageOf(error)}`);
    }
  }

  close(): void {
    for (const part of [this.wishes, this.observer, this.stats, this.trialStore, this.lessons]) part.close();
  }
}
