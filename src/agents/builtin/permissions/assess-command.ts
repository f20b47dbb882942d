import { basename, resolve } from "node:path";
import { holdsSecrets, meaningsOf, type Places, readDanger, writeDanger } from "../../../sandbox/places.ts";
import { programOnlyReads } from "../../../shell/read-only-programs.ts";
import { readScript, type Script } from "../../../shell/script.ts";
import { type Arg, gitCommand, hasOption, operandsOf } from "../../../shell/words.ts";
import { emptiedBy, writtenBy } from "../../../shell/written-paths.ts";
import type { Assessment } from "./gate.ts";
import { INTERPRETER, prefixOf, programDanger } from "./programs.ts";

type Call = Script["calls"][number];
type Redirect = Script["redirects"][number];

const STREAM = /^\/dev\/(null|stdout|stderr|fd\/[12])$/;
/** Of such a path only the start is known. */
const EXPANDS_LATER = /\/.*[$`{*?[]/;

export function assessCommand(command: string, places: Places): Assessment {
  const script = readScript(command);
  const redirects = script.redirects.filter(({ target }) => !STREAM.test(target.text));
  const danger =
    script.fault ??
    [
      ...script.calls.map((call) => callDanger(call, script, places)),
      ...redirects.map((redirect) => redirectDanger(redirect, places)),
    ].find(Boolean);
  if (danger) return { level: "DANGEROUS", reason: danger };

  const acting = script.calls.filter((call) => !callOnlyReads(call, places));
  const plain = !script.intricate && redirects.every((redirect) => redirectOnlyReads(redirect, places));
  if (plain && acting.length === 0) return { level: "READ", reason: "it only reads" };
  const prefixes = acting.map(({ name, args }) => prefixOf(name, args)?.map(quoted).join(" "));
  return {
    level: "EXECUTE",
    reason: acting[0] ? `it runs ${acting[0].name.text}` : "it may do more than read",
    scopes: plain && prefixes.every((prefix) => prefix !== undefined) ? [...new Set(prefixes)] : undefined,
  };
}

/** What a command's text shows that it would run, read and write. Paths are absolute. */
export interface CommandReach {
  commands: string[];
  named: string[];
  globs: { folder: string; glob: string }[];
  written: string[];
}

export function reachOf(command: string, places: Places): CommandReach {
  const { calls, redirects } = readScript(command);
  const reach: CommandReach = { commands: [command.trim()], named: [], globs: [], written: [] };
  const literal = (text: string): Arg => ({ text, kind: "literal" });
  const name = (arg: Arg, cds: Arg[]) => {
    const paths = pathsOf(arg, cds, places);
    if (arg.kind !== "glob") reach.named.push(...paths, ...(cds.length === 0 ? [resolve(places.cwd, arg.text)] : []));
    else reach.globs.push(...paths.map((folder) => ({ folder, glob: arg.text.replace(/^[^*?[]*\//, "") })));
  };
  for (const { name: program, args, cds } of calls) {
    const [base, texts] = [basename(program.text), args.map(({ text }) => text)];
    const forms = [
      [program.text, ...texts],
      [base, ...(base === "git" ? gitCommand(texts) : texts)],
    ];
    reach.commands.push(...forms.map((words) => words.join(" ")));
    for (const arg of pathArgs(base, args)) name(arg, cds);
    // `git show HEAD:file` names one too.
    if (base === "git") for (const text of texts) name(literal(text.replace(/^.*:/, "")), cds);
    for (const folder of searchedBy(base, texts).flatMap((text) => pathsOf(literal(text), cds, places))) {
      reach.globs.push({ folder, glob: "**" });
    }
    reach.written.push(...writtenBy(base, texts).flatMap((text) => pathsOf(literal(text), cds, places)));
  }
  for (const { target, writes, cds } of redirects) {
    if (writes) reach.written.push(...pathsOf(target, cds, places));
    else name(target, cds);
  }
  return reach;
}

/** The folders of which a search would print lines. */
function searchedBy(program: string, args: string[]): string[] {
  if (program === "git" && gitCommand(args)[0] === "grep") return ["."];
  const recurses = /^(rg|ag|ack)$/.test(program) || (/grep$/.test(program) && hasOption(args, "rR", "recursive"));
  const folders = operandsOf(args).slice(1);
  return !recurses ? [] : folders.length > 0 ? folders : ["."];
}

function callDanger({ name, args, cds }: Call, script: Script, places: Places): string | undefined {
  const program = basename(name.text).toLowerCase();
  if (name.kind !== "literal" && !/\/[\w.-]+$/.test(name.text)) return "its program is only known once it runs";
  const texts = args.map(({ text }) => text);
  if (runsDownload(program, texts, script)) return "it runs code straight from the network";

  // A glob is left whole, so that `rm -r *.log` is not taken for all of its folder.
  const unknown = (text: string) => args.some((arg) => arg.kind === "unknown" && arg.text.endsWith(text));
  const resolved = (named: string[]) =>
    named.flatMap((text) => pathsOf({ text, kind: unknown(text) ? "unknown" : "literal" }, cds, places));
  const emptied = resolved(emptiedBy(program, texts).filter((text) => !EXPANDS_LATER.test(text)));
  return (
    programDanger(program, texts) ??
    (emptied.includes(places.root) ? "it deletes the whole workspace" : undefined) ??
    resolved(writtenBy(program, texts).filter((text) => !STREAM.test(text)))
      .map((path) => writeDanger(path, places))
      .find(Boolean) ??
    pathArgs(program, args)
      .flatMap((arg) => pathsOf(arg, cds, places))
      .map((path) => readDanger(path, places))
      .find(Boolean)
  );
}

function runsDownload(program: string, args: string[], { calls }: Script): boolean {
  if (!INTERPRETER.test(program) || !calls.some(({ name }) => /^(curl|wget)$/.test(basename(name.text)))) return false;
  if (args.some((arg) => /^[<$]\((curl|wget)/.test(arg))) return true;
  const [file = "-"] = operandsOf(args);
  return /^(-|\/dev\/stdin)$/.test(file) && !args.some((arg) => /^(-[vV]|--version|--test|-m.+)$/.test(arg));
}

function redirectDanger({ target, writes, cds }: Redirect, places: Places): string | undefined {
  if (/^\/dev\/(tcp|udp)\//.test(target.text)) return "it opens a network connection from the shell";
  const danger = writes ? writeDanger : readDanger;
  return pathsOf(target, cds, places)
    .map((path) => danger(path, places))
    .find(Boolean);
}

function callOnlyReads({ name, args, cds }: Call, places: Places): boolean {
  if (!programOnlyReads(name.text, args) || (name.text === "cd" && args.length === 0)) return false;
  // Elsewhere git may find another repository, whose settings can name programs for it to start.
  if (name.text === "git" && !isAtStart(cds, places)) return false;
  return pathArgs(name.text, args).every((arg) => staysClear(arg, cds, places));
}

function redirectOnlyReads({ target, writes, cds }: Redirect, places: Places): boolean {
  return !writes && staysClear(target, cds, places);
}

function isAtStart(cds: Arg[], places: Places): boolean {
  const [here] = pathsOf({ text: ".", kind: "literal" }, cds, places);
  return cds.every(({ kind }) => kind === "literal") && (here === places.cwd || here === places.root);
}

function quoted(word: string): string {
  return /\s/.test(word) ? JSON.stringify(word) : word;
}

const TAKES_NO_PATHS = /^(echo|printf|tr|basename|dirname)$/;

/** Any argument may be a path, and so may an option's value. */
function pathArgs(program: string, args: Arg[]): Arg[] {
  if (TAKES_NO_PATHS.test(program)) return [];
  return args.map((arg) => ({ ...arg, text: arg.text.replace(/^(--[\w-]+=|-[a-zA-Z]+(?=[./~]))/, "") }));
}

/**
 * The real paths that an argument may name after these `cd`s. For a glob or an expansion, the folder in which it
 * starts. None if that is unknown.
 */
function pathsOf(arg: Arg, cds: Arg[], places: Places): string[] {
  const text = knownStart(arg, places);
  if (text === undefined) return [];
  const last = cds.at(-1);
  if (!last || /^[/~]/.test(text)) return meaningsOf(text, places.cwd, places);
  const from = last.text === "-" ? undefined : pathsOf(last, cds.slice(0, -1), places).at(-1);
  return from === undefined ? [] : meaningsOf(text, from, places);
}

/** Whether reading here, and all below, is sure to keep clear of Pawl's home and the user's logins. */
function staysClear(arg: Arg, cds: Arg[], places: Places): boolean {
  // Where `..` leads depends on what a glob matches, and on whether a `cd` succeeded.
  const climbs =
    arg.kind === "glob" ? /(^|\/)\.[.*?[]/.test(arg.text) : cds.length > 0 && /(^|\/)\.\.(\/|$)/.test(arg.text);
  if (climbs || arg.kind === "unknown") return false;
  const paths = pathsOf(arg, cds, places);
  return paths.length > 0 && !paths.some((path) => holdsSecrets(path, places));
}

function knownStart({ text, kind }: Arg, { pawlHome }: Places): string | undefined {
  if (kind === "literal") return text;
  if (kind === "glob") return text.replace(/[^/]*[*?[].*$/s, "");
  const start = text
    .replace(/^\$(HOME|\{HOME\})(?=\/|$)/, "~")
    .replace(/^\$(PAWL_HOME|\{PAWL_HOME\})(?=\/|$)/, () => pawlHome)
    .replace(/^\$(PWD|\{PWD\}|\(pwd\))(?=\/|$)/, ".")
    .replace(/[^/]*[$`{(*?[].*$/s, "");
  return start === "" || /^~[^/]/.test(start) ? undefined : start;
}
