import { basename } from "node:path";
import type { Assessment } from "./assess.ts";
import { programDanger, writtenBy } from "./dangerous-programs.ts";
import { holdsPawlHome, meaningsOf, type Places, readDanger, writeDanger } from "./places.ts";
import { INTERPRETER, prefixOf } from "./prefixes.ts";
import { programOnlyReads } from "./read-only-programs.ts";
import { readScript, type Script } from "./shell-script.ts";
import type { Arg } from "./shell-words.ts";

type Call = Script["calls"][number];
type Redirect = Script["redirects"][number];

const STREAM = /^\/dev\/(null|stdout|stderr|fd\/[12])$/;
const TAKES_NO_PATHS = /^(echo|printf|tr|basename|dirname)$/;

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

function callDanger({ name, args, cds }: Call, script: Script, places: Places): string | undefined {
  const program = basename(name.text).toLowerCase();
  if (name.kind !== "literal" && !/\/[\w.-]+$/.test(name.text)) return "its program is only known once it runs";
  const texts = args.map(({ text }) => text);
  const downloads = () => script.calls.some((other) => /^(curl|wget)$/.test(basename(other.name.text)));
  const codeIsFed = (texts[0] ?? "-") === "-" || texts.some((text) => /^[<$]\((curl|wget)/.test(text));
  if (INTERPRETER.test(program) && codeIsFed && downloads()) return "it runs code straight from the network";

  const unknown = args.filter(({ kind }) => kind === "unknown").map(({ text }) => text);
  const written = writtenBy(program, texts).filter((text) => !STREAM.test(text));
  const writtenPaths = written.flatMap((text) =>
    pathsOf({ text, kind: unknown.includes(text) ? "unknown" : "literal" }, cds, places),
  );
  return (
    programDanger(program, texts) ??
    writtenPaths.map((path) => writeDanger(path, places)).find(Boolean) ??
    pathArgs(program, args)
      .flatMap((arg) => pathsOf(arg, cds, places))
      .map((path) => readDanger(path, places))
      .find(Boolean)
  );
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
  return pathArgs(name.text, args).every((arg) => staysClear(arg, cds, places));
}

function redirectOnlyReads({ target, writes, cds }: Redirect, places: Places): boolean {
  return !writes && staysClear(target, cds, places);
}

/** Whether reading here, and all below, is sure to keep out of Pawl's home. */
function staysClear(arg: Arg, cds: Arg[], places: Places): boolean {
  // Where `..` leads depends on what a glob matches, and on whether a `cd` succeeded.
  const climbs =
    arg.kind === "glob" ? /(^|\/)\.[.*?[]/.test(arg.text) : cds.length > 0 && /(^|\/)\.\.(\/|$)/.test(arg.text);
  const paths = pathsOf(arg, cds, places);
  return !climbs && paths.length > 0 && !paths.some((path) => holdsPawlHome(path, places));
}

/** Any argument may be a path, and so may an option's value. */
function pathArgs(program: string, args: Arg[]): Arg[] {
  if (TAKES_NO_PATHS.test(program)) return [];
  return args.map((arg) => ({ ...arg, text: arg.text.replace(/^(--[\w-]+=|-[a-zA-Z]+(?=[./~]))/, "") }));
}

/** The real paths that an argument may name; for a glob, the folder in which it starts. None if that is unknown. */
function pathsOf(arg: Arg, cds: Arg[], places: Places): string[] {
  const text = arg.text
    .replace(/^\$(HOME|\{HOME\})(?=\/|$)/, "~")
    .replace(/^\$(PAWL_HOME|\{PAWL_HOME\})(?=\/|$)/, () => places.pawlHome);
  if (arg.kind === "unknown" && (text === arg.text || /[$`{]/.test(text))) return [];
  const last = cds.at(-1);
  const from =
    !last || /^[/~]/.test(text)
      ? places.cwd
      : last.text === "-"
        ? undefined
        : pathsOf(last, cds.slice(0, -1), places).at(-1);
  return from === undefined
    ? []
    : meaningsOf(arg.kind === "glob" ? text.replace(/[^/]*[*?[].*$/s, "") : text, from, places);
}

function quoted(word: string): string {
  return /\s/.test(word) ? JSON.stringify(word) : word;
}
