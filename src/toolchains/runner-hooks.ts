// Makes the known runners report each test, however deep in npm scripts, Makefiles or shell scripts they are started.
// The command itself is never rewritten: the hooks reach the runners through the environment.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../core/text.ts";
import { type Env, privateDir, which } from "../platform/paths.ts";
import { TOOLCHAINS } from "./all.ts";

export const TEST_RUNNERS = TOOLCHAINS.flatMap(({ testRunner }) => testRunner ?? []);

/** Writes the hooks to the folder `hooks`. With the variables that it returns, runners write to the folder `results`. */
export function installHooks(hooks: string, results: string, env: Env, checkout: string): Env {
  const bin = privateDir(hooks, "bin");
  const variables: Env = { PAWL_TEST_RESULTS: results, PATH: `${bin}:${env.PATH ?? ""}` };
  for (const { wrappers = {}, install } of TEST_RUNNERS) {
    for (const [program, body] of Object.entries(wrappers)) {
      if (which(program, env)) writeFileSync(join(bin, program), wrapper(program, body, hooks), { mode: 0o755 });
    }
    Object.assign(variables, install?.(hooks, results, env, checkout));
  }
  return variables;
}

function wrapper(program: string, body: string, hooks: string): string {
  return `#!/bin/sh
hooks=${shellQuote(hooks)}
real=$(PATH=\${PATH##*"$hooks/bin:"}; command -v ${program})
[ -n "$PAWL_TEST_RESULTS" ] || exec "$real" "$@"
${body}
unset PAWL_TEST_RESULTS
exec "$real" "$@"
`;
}
