import type { ProjectFolder } from "../folder.ts";
import { readCargo, readNextest } from "../formats/cargo.ts";
import type { TestRunner } from "../toolchain.ts";

export function testCommands(folder: ProjectFolder, workspace: boolean): string[] {
  if (folder.matching(/\.rs$/, /#\[(\w+::)?test\b|^\s*\/\/[/!] ```/m).length === 0) return [];
  return workspace ? ["cargo test --workspace", "cargo test"] : ["cargo test"];
}

const CARGO_WRAPPER = `
verb= previous=
for word; do
  case "$previous $word" in "--color "* | "--config "* | "-C "* | "-Z "* | *" "[-+]*) ;; *) verb="$verb $word" ;; esac
  previous=$word
done
case "$verb " in " test "* | " t "* | " nextest run "* | " nextest r "*) ;; *) exec "$real" "$@" ;; esac
case " $* " in *" --fail-fast "* | *" --max-fail"* | *" --no-run "*) more= ;; *) more=--no-fail-fast ;; esac
# The flags that are dropped would hide the tests' names, or their programs'.
for word; do
  shift
  case "$word" in -q | --quiet | -v | -vv | --verbose | --no-fail-fast | --nocapture) ;; *) set -- "$@" "$word" ;; esac
  case "$word" in test | t | run | r) set -- "$@" $more; more= ;; esac
done
export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false NEXTEST_STATUS_LEVEL=skip
exec 2>&1`;

export const testRunner: TestRunner = {
  names: ["cargo test", "cargo nextest"],
  command: /\bcargo (test|nextest)\b/,
  wrappers: { cargo: CARGO_WRAPPER },
  read: (stdout) => [...readCargo(stdout), ...readNextest(stdout)],
};
