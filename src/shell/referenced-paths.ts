import { posix } from "node:path";
import type { SyntaxNode } from "unbash";
import { FILTER, inlineScript, walkScript, wordsOf } from "./syntax.ts";

export interface SimpleCommand {
  /** Its folder, from the repository's root. */
  dir: string;
  /** The program and its arguments, unquoted. */
  words: string[];
  /** The files that it reads by `<`, and the values of its `NAME=value` prefixes. */
  inputs: string[];
  /** Set if its output is examined: it goes to a file, into a `$(…)`, or through a pipe to more than a filter. */
  isRead?: true;
  /** Set if a pipe feeds it. */
  isFed?: true;
}

const SUBSTITUTIONS = new Set(["CommandExpansion", "ProcessSubstitution"]);

/** The simple commands of a script that starts in `dir`, in order, following `cd`, `eval` and `sh -c`. */
export function simpleCommands(script: string, dir = "."): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  const [read, fed] = [new Set<SyntaxNode>(), new Set<SyntaxNode>()];
  let substitutions = 0;
  const enter = (node: SyntaxNode) => {
    if (SUBSTITUTIONS.has(node.type)) substitutions++;
    if (node.type !== "Pipeline") return;
    const isFilter = (stage: SyntaxNode) => stage.type === "Command" && FILTER.test(wordsOf(stage)[0]?.text ?? "");
    for (const [index, stage] of node.commands.entries()) {
      if (index > 0) fed.add(stage);
      if (!node.commands.slice(index + 1).every(isFilter)) read.add(stage);
    }
  };
  const leave = (node: SyntaxNode, scope: Folders) => {
    if (SUBSTITUTIONS.has(node.type)) substitutions--;
    if (node.type !== "Command") return;
    const args = wordsOf(node);
    const words = args.map(({ text }) => text);
    const inputs = [...node.prefix, ...node.suffix].flatMap((part) => {
      if (part.type === "Assignment" && part.value.type === "Word") return [part.value.value];
      return part.type === "Redirect" && part.operator === "<" && part.target ? [part.target.value] : [];
    });
    const isSaved = node.suffix.some(
      (part) =>
        part.type === "Redirect" && part.operator === ">" && !/^\/dev\/|\.log$/.test(part.target?.value ?? "/dev/"),
    );
    const isRead = isSaved || substitutions > 0 || read.has(node) || undefined;
    const inline = inlineScript(args);
    if (/^(cd|pushd|popd)$/.test(words[0] ?? "")) Object.assign(scope, changeFolder(scope, words));
    else if (words[0] === "eval") evaluate(words.slice(1).join(" "), scope);
    else if (inline !== undefined) commands.push(...simpleCommands(inline, scope.dir));
    else commands.push({ dir: scope.dir, words, inputs, isRead, isFed: fed.has(node) || undefined });
  };
  // `eval` runs in the same shell, so a `cd` inside it lasts.
  const evaluate = (code: string, scope: Folders) => walkScript(code, scope, { enter, leave });
  evaluate(script, { dir, previous: dir, stack: [] });
  return commands;
}

interface Folders {
  dir: string;
  previous: string;
  stack: string[];
}

function changeFolder({ dir, previous, stack }: Folders, words: string[]): Folders {
  if (words[0] === "popd") return { dir: stack.at(-1) ?? dir, previous: dir, stack: stack.slice(0, -1) };
  const target = words.at(-1) ?? ".";
  const next = /^(-|\$OLDPWD|\$\{OLDPWD\})$/.test(target) ? previous : pathFrom(dir, target);
  return { dir: next, previous: dir, stack: words[0] === "pushd" ? [...stack, dir] : stack };
}

/** A word as a path from the repository's root. One that leaves the repository starts with `/` or `..`. */
function pathFrom(dir: string, word: string): string {
  const path = word.replace(/^(\$PWD|\$\{PWD\}|\$\(pwd\))\//, "");
  return path.startsWith("/") ? path : posix.join(dir, path).replace(/\/$/, "");
}

/** A word of a command that may stand for a file. */
export interface Mention {
  /** Every path that it could resolve to, the literal one first. */
  paths: string[];
  /** A `program` is run, so it has to be there. A `module` may be installed elsewhere, and a `word` may be anything. */
  role: "program" | "module" | "word";
}

export interface ScriptCall {
  manifest: string;
  script: string;
}

const JAVASCRIPT = /^(node|tsx|ts-node|bun)$/;
const PYTHON = /^(python|pypy)[\d.]*$/;
const OTHER_INTERPRETER = /^((ba|da|z)?sh|ruby|perl|php|lua|Rscript|julia)$/;
const JAVASCRIPT_ENDINGS = ["", ".js", ".mjs", ".cjs", ".ts", ".json", "/package.json", "/index.js", "/index.ts"];
const FOLDER_OPTION = /^(--prefix|--cwd|--dir|--directory|-C)$/;

export function mentionsOf({ dir, words, inputs }: SimpleCommand): Mention[] {
  const parts = splitOptions(words);
  const names = parts.map((word) => posix.basename(word));
  const runs = (interpreter: RegExp) => names.some((name) => interpreter.test(name));
  const endings = runs(JAVASCRIPT) ? JAVASCRIPT_ENDINGS : runs(PYTHON) ? ["", "/__main__.py"] : [""];
  const interpreted = [JAVASCRIPT, PYTHON, OTHER_INTERPRETER].some((pattern) => pattern.test(names[0] ?? ""));

  const mentions = [...parts, ...inputs].flatMap((word, index): Mention[] => {
    // The shell looks for a bare program on PATH, not in the folder.
    if (word === "" || word.startsWith("-") || (index === 0 && parts.length > 0 && !word.includes("/"))) return [];
    if (parts[index - 1] === "-m" && runs(PYTHON)) return [{ role: "module", paths: pythonModule(dir, word) }];
    const isProgram = index === 0 ? parts.length > 0 : index === 1 && interpreted && names[0] !== "bun";
    const path = pathFrom(dir, word.replace(/::.*/, ""));
    const paths = endings.map((ending) => posix.normalize(path + ending));
    return [{ role: isProgram && !/[$*?~`{]/.test(path) ? "program" : "word", paths }];
  });
  if (names[0] === "make") {
    const paths = ["Makefile", "makefile", "GNUmakefile"].map((name) => pathFrom(folderOf(dir, parts), name));
    mentions.push({ role: "module", paths });
  }
  return mentions.map(({ role, paths }) => ({ role, paths: paths.filter((path) => !/^(\/|\.\.(\/|$))/.test(path)) }));
}

/** What starts a script besides the interpreters above, and the options with which one only reads its file. */
const LAUNCHER = /^(source|\.|deno|uv|pdm|go|awk)$/;
const WRAPPER = /^(timeout|env|time|nice|exec|xvfb-run)$/;
const ONLY_READS = /^(-m|-n|-c|-e|-p|--check|check|build|vet|fmt|lint)$/;

/** The file that a command executes, among those that `isScript` allows: `uv run -q check.py a.py` runs the first. */
export function executedBy(call: SimpleCommand, isScript: (path: string) => boolean): Mention | undefined {
  const { dir, words } = call;
  const certain = mentionsOf(call).find(({ role }) => role !== "word");
  if (certain?.paths.some(isScript)) return certain;
  const patterns = [JAVASCRIPT, PYTHON, OTHER_INTERPRETER, LAUNCHER];
  const start = words.findIndex((word) => patterns.some((pattern) => pattern.test(posix.basename(word))));
  for (const word of words.slice(start + 1)) {
    if (start < 0 && !(word.includes("/") && WRAPPER.test(words[0] ?? ""))) continue;
    if (ONLY_READS.test(word) && !(word === "-e" && /sh$/.test(words[start] ?? ""))) break;
    if (isScript(pathFrom(dir, word))) return { role: "program", paths: [pathFrom(dir, word)] };
  }
  return certain;
}

/** The package script that a command runs. `certain` is false where it may be the package manager's own verb. */
export function scriptCallOf({ dir, words }: SimpleCommand): (ScriptCall & { certain: boolean }) | undefined {
  const start = words.findIndex(
    (word) => /^(npm|pnpm|yarn|bun)$/.test(word) || (word === "node" && words.includes("--run")),
  );
  if (start < 0) return undefined;
  const parts = splitOptions(words.slice(start + 1));
  const [verb, next] = parts.filter(
    (word, index) => !word.startsWith("-") && !FOLDER_OPTION.test(parts[index - 1] ?? ""),
  );
  const explicit = verb === "run" || verb === "run-script";
  const script = explicit ? next : verb === "t" ? "test" : verb;
  const elsewhere = parts.some((word) => /^(-w|--workspaces?|--if-present)$/.test(word));
  if (script === undefined) return undefined;
  const certain = words[start] === "npm" && (explicit || script === "test") && !elsewhere && !script.includes("$");
  return { manifest: pathFrom(folderOf(dir, parts), "package.json"), script, certain };
}

function splitOptions(words: string[]): string[] {
  return words.flatMap((word) => /^(--?[\w-]+)=(.*)$/s.exec(word)?.slice(1) ?? [word]);
}

function folderOf(dir: string, parts: string[]): string {
  return pathFrom(dir, parts.find((_, index) => FOLDER_OPTION.test(parts[index - 1] ?? "")) ?? ".");
}

function pythonModule(dir: string, module: string): string[] {
  const path = module.replaceAll(".", "/");
  return [path, `src/${path}`].flatMap((stem) =>
    [`${stem}.py`, `${stem}/__main__.py`].map((file) => pathFrom(dir, file)),
  );
}
