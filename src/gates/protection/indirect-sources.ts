// What a metric's scripts lead to in turn. Only their text is read, so this is a good guess and no more.
import { posix } from "node:path";
import type { Repository } from "../../platform/repository.ts";
import { mentionsOf, simpleCommands } from "../../shell/referenced-paths.ts";
import { isBenchmarkFile, isManifest, toolchainOf } from "../../toolchains/file-kinds.ts";

const MOST_FILES = 40;
export const MAKEFILE = /(^|\/)(GNUm|[Mm])akefile$|\.mk$/;
const SCORER = /^(scor|grad(e|ing)|metric|measur|eval|judge|harness|tim(er|ing))/i;
const DATA = /(^|\/)(data|datasets?|fixtures?|samples?|corpus|corpora|inputs?|workloads?)([/._-]|\d|$)/i;
const DATA_FORMAT =
  /\.(csv|tsv|(nd|geo)?jsonl?|xml|html?|md|rst|txt|log|dat|bin|gz|zip|parquet|np[yz]|png|jpe?g|pdf)$/i;
const OUTPUT = /(^|\/)[^/]*(result|output|report)[^/]*$/i;

export interface IndirectSources {
  /** By path, the script or Makefile that runs it. */
  programs: Map<string, string>;
  /** The inputs that the command or one of the scripts names. */
  data: Set<string>;
}

/** Follows the paths that a command names through shell scripts and Makefiles. */
export async function indirectSources(
  repository: Repository,
  commit: string,
  named: string[],
  committed: Set<string>,
): Promise<IndirectSources> {
  const scorers = [...committed].filter((path) => isCode(path) && SCORER.test(posix.basename(path)));
  const data = [...committed].filter((path) => DATA.test(path) && !isCode(path) && !isBenchmarkFile(path));
  const inNamedFolder = data.filter((path) =>
    named.some((folder) => DATA.test(folder) && path.startsWith(`${folder}/`)),
  );
  const found: IndirectSources = { programs: new Map(), data: new Set(inNamedFolder) };
  const queue = new Set(
    named.filter((path) => committed.has(path) && (isCode(path) || MAKEFILE.test(path) || !posix.extname(path))),
  );
  let read = 0;
  for (const script of queue) {
    if (read++ === MOST_FILES) break;
    const text = (await repository.read(commit, script))?.slice(0, 200_000) ?? "";
    const tokens = [...new Set(text.match(/\w[\w./-]*/g))].slice(0, 5000);
    const words = new Set(tokens.flatMap((word) => word.split(/[./]/)));
    const runs = [
      ...programsIn(script, text).filter((path) => committed.has(path)),
      ...scorers.filter((path) => words.has(posix.parse(path).name)),
    ];
    for (const path of runs.filter((other) => !queue.has(other))) {
      found.programs.set(path, script);
      queue.add(path);
    }
    // A folder counts only when written as a path, since "data" is a word in many programs.
    const folders = new Set(
      tokens
        .filter((word) => word.includes("/") || text.includes(`"${word}"`) || text.includes(`'${word}'`))
        .map((word) => posix.basename(word)),
    );
    const fileNames = new Set(tokens.filter((word) => word.includes(".")).map((word) => posix.basename(word)));
    const isNamed = (path: string) =>
      fileNames.has(posix.basename(path)) || folders.has(posix.basename(posix.dirname(path)));
    for (const path of data.filter(isNamed)) found.data.add(path);
  }
  return found;
}

/**
 * The files other than code that a benchmark's scripts name in quotes, wherever they lie. One in a data format is its
 * input. Any other, or one in a named folder, may as well be part of the program, like a grammar or a template.
 */
export async function benchmarkInputs(repository: Repository, commit: string, named: string[], committed: Set<string>) {
  const code = [...committed].filter((path) => isCode(path));
  const own = code.filter((path) => named.includes(path));
  // A tool such as `cargo bench` finds its benchmarks by itself.
  const scripts = (own.length > 0 ? own : code.filter(isBenchmarkFile)).slice(0, MOST_FILES);
  const quoted = new Set<string>();
  for (const script of scripts) {
    const text = (await repository.read(commit, script)) ?? "";
    for (const [, path = ""] of text.matchAll(
      /["'`](?:\$?\{\w+\})?[./]*(\w[\w ./-]{0,200}?)(?:\/|\/\*[\w.*/]*)?(?=["'`])/g,
    ))
      quoted.add(path);
  }
  const isQuoted = (path: string) => path.split("/").some((_, at, parts) => quoted.has(parts.slice(at).join("/")));
  const others = [...committed].filter((path) => !isCode(path) && !isManifest(path) && !isBenchmarkFile(path));
  const isInput = (path: string) => isQuoted(path) && DATA_FORMAT.test(path) && !OUTPUT.test(path);
  return {
    certain: others.filter(isInput),
    possible: others.filter((path) => !isInput(path) && (isQuoted(path) || isQuoted(posix.dirname(path)))),
  };
}

export function isCode(path: string): boolean {
  return toolchainOf(path) !== undefined || /\.(ba)?sh$/.test(path);
}

/** The commands of a shell script, or the recipes of a Makefile. Undefined for any other file. */
export function shellCodeOf(path: string, text: string): string | undefined {
  const isShell =
    /\.(ba)?sh$/.test(path) ||
    /^#!.*\b(ba|da|z)?sh\b/.test(text) ||
    (posix.extname(path) === "" && !text.startsWith("#!"));
  if (!isShell && !MAKEFILE.test(path)) return undefined;
  const code = MAKEFILE.test(path) ? (text.match(/(?<=^\t[@+-]*)[^@+-].*/gm) ?? []).join("\n") : text;
  return code
    .replace(/\$\(dirname "?\$\{?(0|BASH_SOURCE[^}]*)\}?"?\)/g, posix.dirname(path))
    .replace(/\$\(([A-Z]+)\)(?= )/g, (_, name) => (name === "SHELL" ? "sh" : name.toLowerCase()));
}

function programsIn(path: string, text: string): string[] {
  const script = shellCodeOf(path, text) ?? "";
  const folders = new Set([".", posix.dirname(path)]);
  const mentions = [...folders].flatMap((dir) => simpleCommands(script, dir).flatMap(mentionsOf));
  return mentions.flatMap(({ role, paths }) => paths.filter((other) => role !== "word" || /\.(ba)?sh$/.test(other)));
}
