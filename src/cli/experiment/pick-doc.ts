import { basename, relative, resolve } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../../core/errors.ts";
import { didYouMean } from "../../core/suggest.ts";
import { shellQuote } from "../../core/text.ts";
import { discoverDocs } from "../../jobs/experiment/discovery.ts";
import { isFile } from "../../platform/paths.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { runNameOf } from "../../runs/record/records.ts";
import { note } from "../print.ts";
import { canAsk, numbered, questions } from "../questions.ts";

export interface DocFlags {
  yes?: boolean;
  /** A detached run starts the same command line again, and would not know what was picked. */
  detach?: boolean;
}

export function addDocArgument(command: Command): Command {
  return command
    .argument("[doc]", "the path or name of an experiment doc")
    .option("-y, --yes", "of several docs, take the first");
}

/** The full path of the doc that the user means. */
export async function pickDoc(given: string | undefined, flags: DocFlags, workspace: Workspace) {
  if (given !== undefined) {
    const places = [resolve(given), resolve(workspace.root, given)];
    const file = places.find(isFile);
    return file ?? docNamed(given, discoverDocs(workspace).docs);
  }
  const { docs, searched } = discoverDocs(workspace);
  const [first] = docs;
  if (first === undefined) {
    const folders = searched.map(fromHere).join(", ");
    throw new UsageError(`There is no experiment doc in ${folders}. Give its path, or start one: pawl experiment init`);
  }
  if (docs.length === 1 || flags.yes) return first;
  if (canAsk() && !flags.detach) return ask(docs);
  throw several(docs);
}

export function fromHere(path: string): string {
  return relative(process.cwd(), path) || ".";
}

function docNamed(given: string, docs: string[]): string {
  const matches = given.includes("/") ? [] : docs.filter((doc) => runNameOf(doc) === runNameOf(given));
  if (matches.length > 1) throw several(matches);
  if (matches[0]) return matches[0];
  const suggestion = didYouMean(basename(given, ".md"), docs.map(runNameOf));
  throw new UsageError(`${given} is not an experiment doc: there is no such file. Check the path.${suggestion}`);
}

function several(docs: string[]): UsageError {
  const list = docs.map((doc) => `\n  ${shellQuote(fromHere(doc))}`).join("");
  return new UsageError(`There are several experiment docs. Give the path of one, or --yes for the first:${list}`);
}

async function ask(docs: string[]): Promise<string> {
  note(numbered(docs.map(fromHere)));
  const user = questions();
  const doc = docs[(await user.choose("Which experiment", docs.length).finally(user.close)) ?? -1];
  if (!doc) throw several(docs);
  return doc;
}
