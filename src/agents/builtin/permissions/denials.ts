import type { Assessment } from "./assess.ts";

export function inPlanMode({ reason }: Assessment): string {
  return `Permission denied: plan mode allows only reading, and ${reason}. Say what you would do instead.`;
}

export function declined(reason: string | undefined): string {
  return `Permission denied by the user${reason ? `: ${reason}` : ". Do not try the same thing another way."}`;
}

export function nobodyToAsk({ level, reason }: Assessment, obstacle: string | undefined): string {
  if (obstacle) return `Permission denied, with nobody to ask: ${obstacle}`;
  const cure =
    level === "DANGEROUS"
      ? "No mode allows it unasked. Keep to the workspace (a command may also use $TMPDIR), do without it, or leave it to the user."
      : `The user can allow it with --permission-mode ${level === "WRITE" ? "accept-edits" : "auto-accept"}.`;
  return `Permission denied: this call is ${level} (${reason}), and there is nobody to ask for approval. ${cure}`;
}
