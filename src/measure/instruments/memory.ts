import { CAN_FOLLOW_PROCESSES, ProcessTree } from "../../platform/process-tree.ts";
import { ListedTree } from "../../platform/ps.ts";
import { exitFailure, type Instrument, measurementOf, scoreForAll } from "./instrument.ts";

const SAMPLE_MS = CAN_FOLLOW_PROCESSES ? 2 : ListedTree.SAMPLE_MS;

/** The most resident memory, in bytes, that the command's processes held together. */
export const peakMemory: Instrument = {
  async run(metrics, options) {
    if (!CAN_FOLLOW_PROCESSES) ListedTree.require("memory");
    const child = options.checkout.start(metrics[0].command, options);
    const { pid = -1 } = child;
    const tree = CAN_FOLLOW_PROCESSES ? new ProcessTree(pid) : new ListedTree(pid);
    let peak = 1;
    const sampler = setInterval(() => {
      peak = Math.max(peak, tree.residentBytes());
    }, SAMPLE_MS);
    const finished = await child.result().finally(() => clearInterval(sampler));
    options.signal?.throwIfAborted();
    const measured = { ...measurementOf(finished, scoreForAll(metrics, peak)), unit: "bytes" };
    return exitFailure(metrics[0], finished) ?? measured;
  },
};
