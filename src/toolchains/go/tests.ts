import type { ProjectFolder } from "../folder.ts";
import { readGo } from "../formats/go.ts";
import type { TestRunner } from "../toolchain.ts";

export function testCommands(folder: ProjectFolder): string[] {
  return folder.matching(/_test\.go$/).length > 0 ? [`go test -count=1 ${folder.has("go.mod") ? "./..." : "."}`] : [];
}

/** `-C dir` must be the first flag, before `test` or after it. */
const GO_WRAPPER = `
case "$1 $2 $3" in
  "test -C "* | "test --C "*) dir=$3; shift 3 ;;
  "test -C="* | "test --C="*) dir=\${2#*=}; shift 2 ;;
  "-C "*" test") dir=$2; shift 3 ;;
  "-C="*" test "*) dir=\${1#*=}; shift 2 ;;
  "test "*) dir=; shift ;;
  *) exec "$real" "$@" ;;
esac
set -- test \${dir:+-C "$dir"} -v "$@"`;

export const testRunner: TestRunner = {
  names: ["go test"],
  command: /\bgo test\b/,
  wrappers: { go: GO_WRAPPER },
  read: readGo,
};
