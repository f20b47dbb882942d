export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Timers overflow just past 24 days. */
export const LONGEST = 24 * DAY;
const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const PART = /(\d+(?:\.\d+)?)\s*(ms|[smhd])\s*/g;

export const DURATION_HINT = "a duration such as 90s, 20m or 8h, up to 24d";

/** `90s`, `20m` or `1h30m` in milliseconds; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  const clean = text.trim().toLowerCase();
  if (clean.replace(PART, "") !== "") return undefined;
  const ms = [...clean.matchAll(PART)].reduce((sum, [, n, unit = ""]) => sum + Number(n) * (UNITS[unit] ?? 0), 0);
  return ms >= 1 && ms <= LONGEST ? Math.round(ms) : undefined;
}

export function formatDuration(ms: number): string {
  if (ms < SECOND) return `${Math.round(ms)}ms`;
  if (ms < 10 * SECOND) return `${Number((ms / SECOND).toFixed(1))}s`;
  const seconds = Math.round(ms / SECOND);
  const [large, largeUnit, small, smallUnit] =
    seconds < 3600
      ? [Math.floor(seconds / 60), "m", seconds % 60, "s"]
      : [Math.floor(seconds / 3600), "h", Math.floor(seconds / 60) % 60, "m"];
  return `${large ? `${large}${largeUnit}` : ""}${small ? `${small}${smallUnit}` : ""}`;
}
