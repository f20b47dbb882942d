import type { PlanStepState } from "../../../core/trace.ts";

export interface ProposedStep {
  name: string;
  /** A shell command that exits 0 once the step is done. */
  check?: string;
}

export interface Step extends ProposedStep {
  state: PlanStepState;
  /** Why each try at it failed. */
  failures: string[];
}

/** It is saved with the conversation after every change, and so must stay plain JSON. */
export interface Plan {
  steps: Step[];
  replans: number;
  /** The checks of the failed steps that replans replaced. */
  replacedChecks?: string[];
}

export function pendingSteps(proposed: ProposedStep[]): Step[] {
  return proposed.map(({ name, check }) => ({
    name,
    check: check?.trim() || undefined,
    state: "pending",
    failures: [],
  }));
}
