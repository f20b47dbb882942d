// `pawl --help` beside `node -e 0`: medians of 40 runs each, taking turns.
import { execFileSync } from "node:child_process";
import { PAWL } from "../test/support/project.ts";
import { median, target } from "./figures.ts";

function millisecondsOf(...args) {
  const started = performance.now();
  execFileSync(process.execPath, args, { env: {} });
  return performance.now() - started;
}

export default function () {
  const pairs = Array.from({ length: 40 }, () => [millisecondsOf(PAWL, "--help"), millisecondsOf("-e", "0")]);
  const [pawl, node] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  const figure = `${pawl.toFixed(0)} ms, ${(pawl / node).toFixed(2)}× the ${node.toFixed(0)} ms of node -e 0`;
  target("pawl --help", figure, "≤ 2×", pawl <= 2 * node);
}
