import { count } from "../../core/text.ts";
import type { Reading } from "./detector.ts";
import { type Setback, setbacksOf } from "./setbacks.ts";
import { changedFiles, type Step } from "./steps.ts";

/** However long a chat goes on, it is remembered by this many steps and files. */
const REMEMBERED = { steps: 60, files: 20 };
const NOTABLE_FILES = 3;

/** What shows only over a whole chat. */
export class Retrospective {
  private turns = 0;
  private steps: (Step & { turn: number })[] = [];
  private files: string[] = [];

  add(steps: Step[]): void {
    const turn = ++this.turns;
    const acts = steps.filter(({ effect }) => effect !== "look").slice(-REMEMBERED.steps);
    // Copies, since a line that was cut from a long output keeps all of it alive.
    this.steps = [...this.steps, ...structuredClone(acts).map((step) => ({ ...step, turn }))].slice(-REMEMBERED.steps);
    this.files = [...new Set([...this.files, ...changedFiles(steps)])].slice(-REMEMBERED.files);
  }

  /** The failures that a later turn cured, often on a hint from the user. No single turn holds both halves. */
  lateCures(): Reading {
    const turnOf = (step: Step) => this.steps.find((it) => it === step)?.turn;
    const isLate = ({ step, outcome }: Setback) => {
      if (outcome.kind === "unresolved") return false;
      const inItsTurn = setbacksOf(this.steps.filter(({ turn }) => turn === turnOf(step)));
      return inItsTurn.find((it) => it.step === step)?.outcome.kind === "unresolved";
    };
    return { steps: [], setbacks: setbacksOf(this.steps).filter(isLate), completed: true, userText: "" };
  }

  /** From the calls alone, so it holds no tool output. Undefined if the chat changed little and left nothing failing. */
  summary(): string | undefined {
    const open = setbacksOf(this.steps).filter(({ outcome }) => outcome.kind === "unresolved");
    const failing = [...new Set(open.map(({ step }) => `\`${step.command}\``))];
    if (this.files.length < NOTABLE_FILES && (failing.length === 0 || this.files.length === 0)) return undefined;
    const left = failing.length > 0 ? ` Still failing at its end: ${failing.join(", ")}.` : "";
    return `A chat of ${count(this.turns, "turn")} changed ${this.files.join(", ")}.${left}`;
  }
}
