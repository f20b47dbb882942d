import { PawlError } from "../../core/errors.ts";
import { CAN_FOLLOW_PROCESSES, ProcessTree } from "../../platform/process-tree.ts";
import { listProcesses } from "../../platform/ps.ts";
import { exitFailure, type Instrument, measurementOf, scoreForAll } from "./instrument.ts";

const SAMPLE_MS = CAN_FOLLOW_PROCESSES ? 2 : 20;

/** The most resident memory, in bytes, that the command's processes held together. */
export const peakMemory: Instrument = {
  async run(metrics, options) {
    if (!CAN_FOLLOW_PROCESSES && !listProcesses()) {
      throw new PawlError(
        "Measuring memory needs `ps`, which cannot run here. A macOS sandbox refuses it: measure time.",
      );
    }
    const child = options.checkout.start(metrics[0].command, options);
    const { pid = -1 } = child;
    const tree = CAN_FOLLOW_PROCESSES ? new ProcessTree(pid) : undefined;
    let peak = 1;
    const sampler = setInterval(() => {
      peak = Math.max(peak, tree ? tree.residentBytes() : groupBytes(pid));
    }, SAMPLE_MS);
    const finished = await child.result().finally(() => clearInterval(sampler));
    options.signal?.throwIfAborted();
    const measured = { ...measurementOf(finished, scoreForAll(metrics, peak)), unit: "bytes" };
    return exitFailure(metrics[0], finished) ?? measured;
  },
};

/** The resident memory of a process group, where there is no /proc. */
export function groupBytes(group: number): number {
  return (listProcesses() ?? []).reduce((sum, listed) => sum + (listed.group === group ? listed.residentBytes : 0), 0);
}
