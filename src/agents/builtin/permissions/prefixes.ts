import { basename } from "node:path";
import type { Arg } from "../../../shell/words.ts";
import { SHELL, unwrap } from "../../../shell/wrappers.ts";

export const INTERPRETER =
  /^((python|pypy|perl|ruby|php|lua)[\d.]*|node(js)?|deno|bun|tsx|ts-node|Rscript|osascript|pwsh)$/;

/** With these, the program's name alone would allow anything. */
const RUNS_ANYTHING =
  /^(git|gh|npm|npx|pnpm|pnpx|yarn|bunx|cargo|go|uv|uvx|pip3?|pipx|poetry|bundle|docker|podman|kubectl|java|dotnet|ssh|source|\.)$/;
const TAKES_CODE = /^([gm]?awk|sed|find|env|export|declare|set|parallel)$/;
const LEADS_ON = /^(run|run-script|exec|x|dlx|-m)$/;

/** The first words of a call, which "always" would cover. Undefined if no prefix is narrow enough. */
export function prefixOf(name: Arg, args: Arg[]): string[] | undefined {
  const program = basename(name.text);
  const wrapped = unwrap(program, args);
  if (name.kind !== "literal" || TAKES_CODE.test(program) || wrapped?.commands || wrapped?.script) return undefined;
  const [first = "", second = ""] = args.map(({ text, kind }) => (kind === "literal" ? text : ""));
  if (![INTERPRETER, SHELL, RUNS_ANYTHING].some((kind) => kind.test(program))) {
    return /^[a-z][\w:-]*$/.test(first) ? [name.text, first] : [name.text];
  }
  const words = LEADS_ON.test(first) ? [first, second] : [first];
  const last = words.at(-1) ?? "";
  const open = !/^[\w./@]/.test(last) || /^(eval$|\/dev\/)/.test(last) || INTERPRETER.test(last) || SHELL.test(last);
  return open ? undefined : [name.text, ...words];
}
