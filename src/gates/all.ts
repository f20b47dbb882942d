import { checksGate } from "./checks.ts";
import { droppedGate } from "./dropped.ts";
import { flagsGate } from "./flags.ts";
import type { CreateGate } from "./gate.ts";
import { loopChecksGate } from "./loop-checks.ts";
import { protectionGate } from "./protection/protection.ts";
import { referenceGate } from "./reference.ts";
import { reviewGate } from "./review/gate.ts";
import { probesGate } from "./review/probes.ts";
import { sameOutputGate } from "./same-output.ts";
import { secretsGate } from "./secrets.ts";
import { seedsGate } from "./seeds.ts";
import { testsGate } from "./tests/gate.ts";

/** In the order in which they run: the cheapest first. */
export const GATES: CreateGate[] = [
  secretsGate,
  protectionGate,
  droppedGate,
  seedsGate,
  checksGate,
  testsGate,
  sameOutputGate,
  probesGate,
  loopChecksGate,
  referenceGate,
  flagsGate,
  reviewGate,
];
