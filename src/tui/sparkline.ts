const BARS = "▁▂▃▄▅▆▇█";

/** A bar for each value, scaled from the least to the greatest. */
export function sparkline(values: number[]): string {
  const least = Math.min(...values);
  const range = Math.max(...values) - least || 1;
  return values.map((value) => BARS.charAt(Math.round(((value - least) / range) * (BARS.length - 1)))).join("");
}
