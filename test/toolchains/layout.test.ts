import { readdirSync, readFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { packageFile } from "../../src/platform/paths.ts";

const LANGUAGES =
  /python|pytest|unittest|virtualenv|venv|\bpip\b|node_modules|package\.json|\b(npm|pnpm|yarn|jest|vitest|mocha)\b|\brust|cargo|\bgo (test|run|build)\b|go\.mod|cmake|\bjava|maven|gradle|\.(py|rs|go|cpp|java)\b/gi;

test.each(["jobs", "runs", "gates", "measure", "checkouts"])(
  "no code in %s/ names a language or its tools",
  (folder) => {
    const files = readdirSync(packageFile("src", folder), { recursive: true }).filter((file) => file.endsWith(".ts"));
    const named = files.flatMap((file) => {
      // Comments may give examples.
      const source = readFileSync(packageFile("src", folder, file), "utf8");
      const { code } = transformSync(source, { loader: "ts", minifyWhitespace: true });
      return (code.match(LANGUAGES) ?? []).map((word) => `${file}: ${word}`);
    });
    expect(files.length).toBeGreaterThan(0);
    expect(named).toEqual([]);
  },
);
