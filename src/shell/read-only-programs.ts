import { type Arg, hasOption, operandsOf } from "./words.ts";

/** No option makes these write or start anything. */
const READERS = new Set(
  `: [ basename cat cd cmp comm cut df diff dirname echo egrep false fgrep fold grep head id ls md5sum nl nproc od paste
  pwd readlink realpath rev seq sha1sum sha256sum sleep stat tac tail test tr true type uname which whoami`.split(
    /\s+/,
  ),
);

type Rule = (args: string[]) => boolean;

const namesFiles: Rule = (args) => hasOption(args, "", "files0-from");
const GIT_READERS =
  /^(blame|cat-file|describe|diff|grep|log|ls-files|ls-tree|merge-base|rev-list|rev-parse|shortlog|show|show-ref|status)$/;
const SED_ADDRESS = String.raw`(\d+|\$|/[^/\\\[\n]*/)`;
const SED_PRINT = new RegExp(`^((${SED_ADDRESS}(,${SED_ADDRESS})?)?[pqd=](;|$))+$`);

/** These only read, provided that their arguments pass. */
const RULES = new Map<string, Rule>(
  Object.entries({
    command: ([option]) => option === "-v" || option === "-V",
    date: (args) => args.every((arg) => /^(\+|-u$|-I)/.test(arg)),
    du: (args) => !namesFiles(args),
    file: (args) => !hasOption(args, "Czf", "compile", "uncompress", "files-from"),
    find: (args) => !args.some((arg) => /^-(delete|exec|ok|fls|fprint|files0)/.test(arg)),
    git,
    jq: (args) => !args.some((arg) => /\benv\b|\$ENV/.test(arg)),
    printf: ([format]) => !format?.startsWith("-") && !/%[^a-zA-Z]*[a-z]*n/.test(format?.replace(/%[sd]/g, "") ?? ""),
    rg: (args) => !hasOption(args, "z", "pre", "hostname-bin", "search-zip"),
    sed: (args) =>
      args.every((arg) => !arg.startsWith("-") || /^-[nEr]+$/.test(arg)) && SED_PRINT.test(operandsOf(args)[0] ?? ""),
    sort: (args) => !hasOption(args, "oT", "output", "compress-program", "temporary-directory") && !namesFiles(args),
    tree: (args) => !hasOption(args, "oR"),
    uniq: (args) => operandsOf(args).length <= 1 && !args.includes("--"),
    wc: (args) => !namesFiles(args),
  } satisfies Record<string, Rule>),
);

/** Whether the program, given these arguments, provably changes nothing and starts nothing. */
export function programOnlyReads(name: string, args: Arg[]): boolean {
  if (args.some(({ kind }) => kind === "unknown")) return false;
  const texts = args.map(({ text }) => text);
  const globs = args.filter(({ kind }) => kind === "glob");
  // Bash evaluates the index in `test -v 'a[$(…)]'`.
  if (name === "test" || name === "[") return globs.length === 0 && !texts.some((text) => /^-[vR]$/.test(text));
  if (READERS.has(name)) return true;
  // A glob may become several operands, or a file whose name reads as an option.
  const globsAreSafe =
    name === "wc" || (!/^(uniq|sed|printf)$/.test(name) && globs.every(({ text }) => /^[\w./]/.test(text)));
  return (globs.length === 0 || globsAreSafe) && (RULES.get(name)?.(texts) ?? false);
}

/** Git's own options are refused, since `-c` and `-C` lead to settings that name programs. */
function git(args: string[]): boolean {
  const [command = "", ...rest] = args[0] === "--no-pager" ? args.slice(1) : args;
  if (GIT_READERS.test(command)) {
    return !hasOption(rest, "O", "output", "ext-diff", "open-files-in-pager", "textconv", "filters", "help");
  }
  if (/^(branch|tag|remote)$/.test(command))
    return rest.every((arg) => /^(-[alrv]+|--(list|all|show-current))$/.test(arg));
  return command === "stash" && rest.join() === "list";
}
