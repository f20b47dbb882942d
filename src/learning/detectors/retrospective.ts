import type { Action } from "./actions.ts";
import type { ParsedTurn } from "./detector.ts";
import { type FailedAction, failuresOf } from "./outcomes.ts";

/** However long a chat goes on, only this many of its actions are kept. */
const MAX_ACTIONS = 60;

/** What shows only over a whole chat. */
export class Retrospective {
  private turns = 0;
  private actions: (Action & { turn: number })[] = [];

  add(actions: Action[]): void {
    const turn = ++this.turns;
    // Copies, since a line that was cut from a long output keeps all of it alive.
    const added = structuredClone(actions.filter(({ effect }) => effect !== "look").slice(-MAX_ACTIONS));
    this.actions = [...this.actions, ...added.map((action) => ({ ...action, turn }))].slice(-MAX_ACTIONS);
  }

  /** The failures that a later turn fixed, often on a hint from the user. No single turn holds both halves. */
  lateRecoveries(): ParsedTurn {
    const turnOf = (action: Action) => this.actions.find((it) => it === action)?.turn;
    const isLate = ({ action, outcome }: FailedAction) => {
      if (outcome.kind === "unresolved") return false;
      const inItsTurn = failuresOf(this.actions.filter(({ turn }) => turn === turnOf(action)));
      return inItsTurn.find((it) => it.action === action)?.outcome.kind === "unresolved";
    };
    return { actions: [], failures: failuresOf(this.actions).filter(isLate), completed: true };
  }
}
