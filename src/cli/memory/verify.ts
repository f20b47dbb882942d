import type { Command } from "commander";
import { count, indent, oneLine } from "../../core/text.ts";
import { describeSource } from "../../memory/storage/history.ts";
import type { Suspect } from "../../memory/storage/signed-rows.ts";
import { note, print, printJson } from "../print.ts";
import { resolveId, withLessons } from "./shared.ts";

const CAUSES = { edited: "changed outside Pawl", "key-lost": "its signing key is lost" };
const CURE = `They are kept, but not used. If you have a copy of a lost signing.key, put it back. Or read them, then:
  pawl memory forget ID           delete one
  pawl memory verify --sign ID    vouch for one as it stands
  pawl memory verify --sign-all   vouch for all whose key is lost`;

export function define(command: Command): void {
  command
    .option("--sign <id...>", "sign these entries again, as they stand")
    .option("--sign-all", "sign again all entries whose key is lost")
    .option("--json", "print one array of the entries that fail")
    .action(({ sign = [], signAll, json }: { sign?: string[]; signAll?: boolean; json?: boolean }) =>
      withLessons((store) => {
        const ids = sign.map((typed) => resolveId(store, typed));
        const { checked, suspects } = store.audit();
        const vouched = ({ lesson, cause }: Suspect) => ids.includes(lesson.id) || (signAll && cause === "key-lost");
        const failing = suspects.filter((suspect) => !vouched(suspect));
        if (failing.length < suspects.length) {
          store.signAgain(suspects.filter(vouched).map(({ lesson }) => lesson));
          note(`Signed ${count(suspects.length - failing.length, "lesson")} again.`);
        }
        if (json) printJson(failing.map(({ lesson, cause }) => ({ ...lesson, cause })));
        else print(failing.map(describe).join("\n") || `${count(checked, "lesson")} checked: every signature holds.`);
        if (failing.length === 0) return;
        note(`${failing.length} of ${count(checked, "lesson")} failed the signature check. ${CURE}`);
        process.exitCode = 1;
      }),
    );
}

function describe({ lesson, cause }: Suspect): string {
  const claim = oneLine(describeSource(lesson.source) ?? "of unknown source");
  return `${lesson.id}  ${CAUSES[cause]}; claims to be ${claim}\n${indent(lesson.text)}`;
}
