import { readdirSync, readFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";

const FOLDERS = ["jobs", "runs", "gates", "measure", "checkouts"];

/** Languages, their tools and their files. Comments may give them as examples. */
const LANGUAGE = new RegExp(
  [
    /python|pytest|unittest|pycache|pyproject|virtualenv|venv|site-packages|\bpip\b|\.py\b/,
    /\b(p?npm|yarn|jest|vitest|mocha)\b|npmrc|node_modules|package\\?\.json|\[jt\]s/,
    /cargo|\brust|\.rs\b|\bgo (test|run|build)\b|\bgo\\?\.(mod|sum)\b|\.go\b|cmake/,
    /\bjava\b|maven|\bmvn|gradle|pom\\?\.xml|\bruby|gemfile|[(|](py|rs|go|rb|cpp)[|)]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);

const sourcesIn = (dir, recursive) =>
  readdirSync(`src/${dir}`, { recursive })
    .filter((name) => name.endsWith(".ts") && !name.endsWith(".d.ts"))
    .map((name) => `src/${dir}/${name}`);

test("only a toolchain's own module names its language", () => {
  const shared = sourcesIn("toolchains", false).filter((file) => !/\/(all|others)\.ts$/.test(file));
  const mentions = [...FOLDERS.flatMap((dir) => sourcesIn(dir, true)), ...shared].flatMap((file) => {
    const { code } = transformSync(readFileSync(file, "utf8"), { loader: "ts", minifyWhitespace: true });
    const found = LANGUAGE.exec(code);
    return found ? `${file}: ${code.slice(Math.max(0, found.index - 30), found.index + 30)}` : [];
  });
  expect(mentions).toEqual([]);
});
