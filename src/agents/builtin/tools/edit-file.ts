import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { z } from "zod";
import { PawlError } from "../../../core/errors.ts";
import { count } from "../../../core/text.ts";
import { MEGABYTE } from "../../../platform/text-file.ts";
import { applyChange, type Change, diffOf, refuseIfChanged } from "./change.ts";
import { asFile, find, WHOLE_LIMIT } from "./files.ts";
import { matchesOf, occursAgain, replaceMatches } from "./replace.ts";
import { defineTool, type ToolContext } from "./tool.ts";

const input = z.object({
  path: z.string().min(1),
  old_string: z.string().min(1),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});

export const editFile = defineTool({
  name: "edit_file",
  description: "Replace exact text in a file. old_string must occur once, unless replace_all.",
  input,
  access: ({ path }) => ({ kind: "write", path }),
  preview: async (edit, context) => diffOf(changeOf(edit, context)),
  async run(edit, context) {
    const change = changeOf(edit, context);
    applyChange(change, context);
    return { output: `Made ${count(change.places, "replacement")} in ${edit.path}.`, diff: await diffOf(change) };
  },
});

function changeOf(edit: z.output<typeof input>, context: ToolContext): Change & { places: number } {
  const { path } = edit;
  const before = editableText(path, context);
  const matches = matchesOf(before, edit.old_string);
  if (matches.length === 0)
    throw new PawlError(`old_string is not in ${path}. Copy it exactly, with its spaces and without line numbers.`);
  if (!edit.replace_all && occursAgain(before, edit.old_string))
    throw new PawlError(
      `old_string occurs ${Math.max(matches.length, 2)} times in ${path}. Add lines around it, or set replace_all.`,
    );
  const after = replaceMatches(before, matches, edit.new_string);
  if (after === before) throw new PawlError("This edit changes nothing. The file's own line ends are always kept.");
  return { path, before, after, places: matches.length };
}

function editableText(path: string, context: ToolContext): string {
  const file = asFile(find(path, context));
  if (file.stats.size > WHOLE_LIMIT)
    throw new PawlError(`${path} is over ${WHOLE_LIMIT / MEGABYTE} MB, too large to edit. Use bash.`);
  refuseIfChanged(file, context);
  const bytes = readFileSync(file.real);
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new PawlError(`${path} is not UTF-8 text, and an edit would damage it. Use bash.`);
  // Unlike a TextDecoder, this keeps a BOM.
  return bytes.toString();
}
