import { count } from "../../core/text.ts";
import { type Probe, rejectedBy, type Verdict } from "../../core/verdict.ts";
import { quoted } from "../behaviour.ts";
import type { CreateGate } from "../gate.ts";
import { probeGuard } from "./probes.ts";

/** Rejects a candidate that changes what an earlier review's proven probe shows, with or without a reviewer now. */
export const probesGate: CreateGate = (criteria, context) => {
  const guard = probeGuard(criteria, context);
  return {
    runsCommands: true,
    async check({ base, commit, probes = [] }) {
      const flags: string[] = [];
      for (const probe of probes) {
        const found = await guard.difference(probe.command, base, commit);
        if (found?.unstable)
          flags.push(`The probe ${quoted(probe.command)} is no longer repeatable, and did not guard it.`);
        else if (found) return { stop: stoppedByProbe(probe, found.difference, "it repeats what a review rejected") };
      }
      const held = probes.length - flags.length;
      return { flags, passed: held > 0 ? `${count(held, "probe")} from earlier reviews` : undefined };
    },
  };
};

export function stoppedByProbe(probe: Probe, difference: string, opening: string): Verdict {
  const reason = `${opening}: ${probe.reason} (the probe shows it: ${difference})`;
  return { ...rejectedBy("review", reason, `$ ${probe.command}\n${difference}`), probe };
}
