import type { ProjectFolder } from "../folder.ts";
import { readCargo } from "../formats/cargo.ts";
import type { TestRunner } from "../toolchain.ts";

export function testCommands(folder: ProjectFolder, workspace: boolean): string[] {
  if (folder.matching(/\.rs$/, /#\[(\w+::)?test\b|^\s*\/\/[/!] ```/m).length === 0) return [];
  return workspace ? ["cargo test --workspace", "cargo test"] : ["cargo test"];
}

const CARGO_WRAPPER = `
case "$1 $2" in "test "* | "t "* | "+"*" test") ;; *) exec "$real" "$@" ;; esac
more=--no-fail-fast
for word; do
  shift
  case "$word" in -q | --quiet | --no-fail-fast | --nocapture | --no-capture) ;; *) set -- "$@" "$word" ;; esac
  case "$word" in test | t) set -- "$@" $more; more= ;; esac
done
export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false
exec 2>&1`;

export const testRunner: TestRunner = {
  names: ["cargo test"],
  command: /\bcargo test\b/,
  wrappers: { cargo: CARGO_WRAPPER },
  read: readCargo,
};
