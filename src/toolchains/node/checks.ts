import { Chores, REWRITES } from "../chores.ts";
import type { ProjectFolder } from "../folder.ts";
import type { Scripts } from "./scripts.ts";
import { installed } from "./tests.ts";

const CHECK_SCRIPT =
  /^((test|check)[:-])?(lint(:\w+)?|eslint|type-?checks?|types|tsc|(format|fmt|prettier)([:-]check)?|check)$/;

/** For each tool: its configuration, and the arguments with which it only checks. */
const TOOLS: [program: string, settings: RegExp, usual: string][] = [
  ["eslint", /^(eslint\.config\.\w+|\.eslintrc(\.\w+)?)$/, "."],
  ["biome", /^biome\.jsonc?$/, "check ."],
  ["oxlint", /^\.oxlintrc\.json$/, "."],
  ["prettier", /^(prettier\.config\.\w+|\.prettierrc(\.\w+)?)$/, "--check ."],
  ["tsc", /^tsconfig\.json$/, "--noEmit"],
];

const CHECKERS = new RegExp(`\\b(${TOOLS.map(([program]) => program).join("|")}|standard|xo|jshint|tsd|vue-tsc)\\b`);

/** The package's own scripts, and the configured tools that none of those runs. */
export function checkCommands(folder: ProjectFolder, scripts: Scripts, run: (script: string) => string): string[] {
  const own = [...scripts].filter(
    ([name, body]) => CHECK_SCRIPT.test(name) && CHECKERS.test(body) && !REWRITES.test(body),
  );
  const chores = new Chores(folder, { launchers: "npx " });
  const direct = TOOLS.flatMap(([name, settings, usual]) => {
    const program = installed(folder, name);
    const isRun = own.some(([, body]) => new RegExp(`\\b${name}\\b`).test(body));
    if (!program || isRun || folder.matching(settings).length === 0) return [];
    // Called in any other way, tsc would build.
    return `${program} ${(name !== "tsc" && chores.argumentsOf(name)) || usual}`;
  });
  return [...own.map(([name]) => run(name)), ...direct];
}
