/** Prints a figure beside its target. A miss fails the benchmark run. */
export function target(label, figure, goal, met) {
  console.log(`${met ? "met   " : "MISSED"} ${label}: ${figure} (target: ${goal})`);
  if (!met) process.exitCode = 1;
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export const median = (values) => percentile(values, 0.5);

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
