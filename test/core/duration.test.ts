import { expect, test } from "vitest";
import { formatDuration, parseDuration } from "../../src/core/duration.ts";

test("durations are read as people type them, and a bare number is refused", () => {
  expect(["90s", " 20M ", "1h30m", "1.5 h"].map(parseDuration)).toEqual([90_000, 1_200_000, 5_400_000, 5_400_000]);
  for (const text of ["", "20", "0s", "-5m", "5 minutes", "25d"]) expect(parseDuration(text)).toBeUndefined();
});

test("durations are shown in their two largest units", () => {
  expect([250, 1500, 59_700, 95_000, 28_800_000].map(formatDuration)).toEqual(["250ms", "1.5s", "1m", "1m35s", "8h"]);
});
