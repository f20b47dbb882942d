import type { ProjectFolder } from "../folder.ts";
import { readGo } from "../formats/go.ts";
import type { TestRunner } from "../toolchain.ts";

export function testCommands(folder: ProjectFolder): string[] {
  return folder.matching(/_test\.go$/).length > 0 ? [`go test -count=1 ${folder.has("go.mod") ? "./..." : "."}`] : [];
}

const GO_WRAPPER = `
[ "$1" = test ] || exec "$real" "$@"
shift
set -- test -v "$@"`;

export const testRunner: TestRunner = {
  names: ["go test"],
  command: /\bgo test\b/,
  wrappers: { go: GO_WRAPPER },
  read: readGo,
};
