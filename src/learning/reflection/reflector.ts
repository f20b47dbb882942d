import type { Learned, Reflectable } from "../learner.ts";

export interface Question {
  system: string;
  prompt: string;
  isGarbled(reply: string): boolean;
  /** For a model that cannot keep to the format unless its server forces it. It allows one addition, and no change. */
  schema(): object;
}

/** Gives the reply. Undefined, after a warning, if there is none. */
export type Ask = (question: Question) => Promise<string | undefined>;

/** Whatever answers a reflection: a model's API, or an agent's own program. */
export interface Reflector {
  /** Who answers, and who pays. */
  readonly description: string;
  readonly timeoutMs: number;
  /** A warning with its cure, if answers may come without a cost. */
  missingPrice?(): Promise<string | undefined> | undefined;
  /** Throws the signal's reason. `spend` gets each cost as it arises, so that a reflection that fails is counted too. */
  ask(
    question: Question,
    episode: Reflectable | undefined,
    signal: AbortSignal,
    spend: (cost: Learned) => void,
  ): Promise<ReflectorReply>;
}

type ReflectorReply =
  | { kind: "reply"; text: string }
  | { kind: "failed"; problem: string }
  /** Asking again cannot help: a bad key, no credit. */
  | { kind: "unavailable"; problem: string };
