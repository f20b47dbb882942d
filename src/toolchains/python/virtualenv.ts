import {
  appendFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { SECOND } from "../../core/duration.ts";
import { escapeRegExp, shellQuote } from "../../core/text.ts";
import { tomlValues } from "../../core/toml.ts";
import { collect } from "../../platform/output.ts";
import { type Env, isInside, namesIn, realPathOf, removeTree, statOf, which } from "../../platform/paths.ts";
import { startProcess } from "../../platform/process.ts";
import type { Repository } from "../../platform/repository.ts";
import { readTextIfPresent, smallText } from "../../platform/text-file.ts";
import type { LocalEnvironment } from "../toolchain.ts";

// An editable install names the user's tree by its absolute path, and a copy of a virtualenv would be large and still
// name it. So each checkout gets a thin virtualenv of its own: it imports the packages of the user's, has their
// editable installs pointed at the checkout, and takes whatever is installed later.

/** Where a checkout has its own of an active virtualenv that lies outside the repository. */
const OUTSIDE = ".pawl-venv";
/** The files in site-packages through which pip, uv, poetry, hatch and setuptools install a project as editable. */
const EDITABLE = /\.(pth|egg-link)$|^_+editable.*\.py$/;
/** Goes up when thin virtualenvs are made differently, so that those of a resumed run are made again. */
const LAYOUT = 2;
const SCRIPT_LIMIT = 256 * 1024;
/** Older kernels cut a longer `#!` line. */
const SHEBANG_LIMIT = 127;

const MAKES_VIRTUALENV = /-m\s+(venv|virtualenv)\b|\bvirtualenv\b|\buv\s+(venv|sync)\b/;
const PROJECT_FILES = ["pyproject.toml", "setup.py", "setup.cfg"];
const PRINT_IMPORT_PATHS = `import os, sys
finders = [m for name, m in list(sys.modules.items()) if name.startswith("__editable__")]
print(*sys.path, *(os.path.dirname(p) for m in finders for p in getattr(m, "MAPPING", {}).values()), sep="\\n")`;

export function isVirtualenv(dir: string): boolean {
  return existsSync(join(dir, "pyvenv.cfg"));
}

/** Those at the repository's top, those at `named` paths in it, and the active one wherever it is. */
export async function findVirtualenvs(
  repository: Repository,
  env: Env,
  named: string[],
  setup = "",
): Promise<LocalEnvironment[]> {
  const { root, git } = repository;
  const active = activeVirtualenv(env);
  const inTree = [...readdirSync(root), ...named].map((path) => join(root, path));
  const candidates = new Set([...inTree, ...(active && isInside(root, active) ? [active] : [])]);
  const places = [...candidates].filter(isVirtualenv).map((original) => ({ original, path: relative(root, original) }));
  // Set-up would install into the user's own.
  const installs = setup && [...PROJECT_FILES, "requirements.txt"].some((name) => existsSync(join(root, name)));
  if (active && !isInside(root, active) && (installs || pathsInto(root, active).length > 0))
    places.push({ original: active, path: OUTSIDE });

  const found: LocalEnvironment[] = [];
  for (const place of places) {
    if (await git.run(["ls-files", "--", `:(literal)${place.path}/pyvenv.cfg`])) continue;
    const paths = pathsInto(root, place.original).filter((path) => path !== root && !isInside(place.original, path));
    const ignored = paths.length > 0 ? await git.ask(["check-ignore", "-z", "--stdin"], `${paths.join("\0")}\0`) : "";
    const stamp = [LAYOUT, ...sitePackages(place.original).map((dir) => statSync(dir).mtimeMs)].join();
    const create = (checkout: string) => createVirtualenv(place, ignored?.split("\0") ?? [], root, checkout);
    // A set-up that makes a virtualenv in the tree must find the place free.
    const isLeftToSetup = isInside(root, place.original) && MAKES_VIRTUALENV.test(setup);
    found.push({ ...place, stamp, create: isLeftToSetup ? undefined : create });
  }
  return found;
}

export function activeVirtualenv(env: Env): string | undefined {
  const python = which("python", env) ?? which("python3", env);
  const found = [env.VIRTUAL_ENV, python && dirname(dirname(python))].find((dir) => dir && isVirtualenv(dir));
  return found && realpathSync(found);
}

/** Whether the project in one of `dirs` is managed by Poetry or uv. Many libraries commit no lockfile. */
export function isManagedBy(tool: string, ...dirs: string[]): boolean {
  const settings = (dir: string) => readTextIfPresent(join(dir, "pyproject.toml"));
  return dirs.some(
    (dir) => existsSync(join(dir, `${tool}.lock`)) || tomlValues(settings(dir), `tool.${tool}`).length > 0,
  );
}

/** Poetry keeps it outside the project, under a name made from the project's path. */
export async function poetryVirtualenv(dir: string, env: Env): Promise<string | undefined> {
  const [path] = isManagedBy("poetry", dir) ? await outputOf(["poetry", "env", "info", "--path"], dir, env) : [];
  return path && isVirtualenv(path) ? path : undefined;
}

/** Finds Poetry's virtualenv, and editable installs in an interpreter that is no virtualenv, as conda's. */
export async function discoverPaths(root: string, env: Env): Promise<Env> {
  if (!PROJECT_FILES.some((name) => existsSync(join(root, name)))) return {};
  const poetrys = !env.VIRTUAL_ENV && (await poetryVirtualenv(root, env));
  if (poetrys && !isInside(root, poetrys)) return { VIRTUAL_ENV: poetrys };
  if (activeVirtualenv(env)) return {};
  const own = env.PYTHONPATH?.split(delimiter) ?? [];
  const paths = await outputOf(["python3", "-c", PRINT_IMPORT_PATHS], root, env);
  const editable = paths.filter((path) => path.startsWith("/") && isInside(root, path) && !own.includes(path));
  return editable.length > 0 ? { PYTHONPATH: [...own, ...new Set(editable)].join(delimiter) } : {};
}

async function outputOf([name = "", ...args]: string[], cwd: string, env: Env): Promise<string[]> {
  const [program, lines] = [which(name, env), [] as string[]];
  if (program)
    await collect(startProcess(program, args, { cwd, env, timeoutMs: 30 * SECOND }), (line) => lines.push(line));
  return lines;
}

/** In place of whatever is there. `ignored` are the paths that editable installs name but that no checkout has. */
function createVirtualenv(
  { original, path }: Omit<LocalEnvironment, "stamp">,
  ignored: string[],
  root: string,
  checkout: string,
): void {
  const own = join(checkout, path);
  removeTree(own);
  mkdirSync(join(own, "bin"), { recursive: true });
  for (const name of readdirSync(original)) {
    if (name === "pyvenv.cfg") writeFileSync(join(own, name), readFileSync(join(original, name)));
    else if (name === "lib64") symlinkSync("lib", join(own, name));
    else if (name === "src") symlinkSync(join(original, name), join(own, name));
    else if (!/^(bin|lib|\..*)$/.test(name)) linkFiles(join(original, name), join(own, name));
  }

  for (const name of namesIn(join(original, "bin"))) {
    const [from, to] = [join(original, "bin", name), join(own, "bin", name)];
    const text = smallText(from, SCRIPT_LIMIT) ?? "";
    if (!text.startsWith("#!") && !/^activate/i.test(name)) symlinkSync(from, to);
    else writeFileSync(to, scriptFor(text, original, own), { mode: statOf(from)?.mode });
  }

  for (const packages of sitePackages(original)) {
    const target = join(own, relative(original, packages));
    mkdirSync(target, { recursive: true });
    // Python reads these files in the order of their names, and the others may import from the user's packages.
    writeFileSync(join(target, "!pawl.pth"), `${packages}\nimport _pawl_bytecode\n`);
    writeFileSync(join(target, "_pawl_bytecode.py"), bytecodeHook(packages, join(own, "__pycache__")));
    for (const [name, text] of editableFiles(packages)) {
      const repointed = text.replace(pathPattern(root), (found) =>
        ignored.includes(found) ? found : checkout + found.slice(root.length),
      );
      // The original may be a checkout's own, whose "!pawl.pth" leads on to the user's packages.
      appendFileSync(join(target, name), repointed);
    }
    for (const [name, source] of linkedPackages(root, packages))
      if (!ignored.includes(source)) symlinkSync(join(checkout, relative(root, source)), join(target, name));
  }
}

/**
 * The user's packages are read-only to a checkout, and uv installs them without bytecode, so each run would compile
 * them again. PYTHONPYCACHEPREFIX would also set aside the bytecode that exists, and keep the project's own for too long.
 */
function bytecodeHook(packages: string, store: string): string {
  return `import os
from importlib import _bootstrap_external as loader

PACKAGES, STORE = ${JSON.stringify(`${packages}/`)}, ${JSON.stringify(`${store}/`)}
usual = loader.cache_from_source


def cache_from_source(path, *args, **options):
    cached = usual(path, *args, **options)
    if not cached.startswith(PACKAGES):
        return cached
    try:
        with open(cached, "rb") as file:
            header = file.read(12)
        # It is checked by a hash, or else by the time of its source.
        if header[4:5] != b"\\0" or int.from_bytes(header[8:], "little") == int(os.stat(path).st_mtime) & 0xFFFFFFFF:
            return cached
    except OSError:
        pass
    return STORE + cached[len(PACKAGES):]


loader.cache_from_source = cache_from_source
`;
}

/** The folders are its own, so that what is installed later does not go into the user's. */
function linkFiles(from: string, to: string): void {
  if (!lstatSync(from).isDirectory()) {
    symlinkSync(from, to);
    return;
  }
  mkdirSync(to);
  for (const name of readdirSync(from)) linkFiles(join(from, name), join(to, name));
}

function scriptFor(text: string, original: string, own: string): string {
  const [line, python] = /^#!\S*\/bin\/((?:python|pypy)[\w.]*)\n/.exec(text) ?? [];
  const body = text.slice(line?.length).replaceAll(original, () => own);
  if (!python) return body;
  const program = join(own, "bin", python);
  if (program.length < SHEBANG_LIMIT - 2 && !/\s/.test(program)) return `#!${program}\n${body}`;
  // To the shell this is a command, and to Python a string.
  return `#!/bin/sh\n'''exec' ${shellQuote(program)} "$0" "$@"\n' '''\n${body}`;
}

function sitePackages(virtualenv: string): string[] {
  const lib = join(virtualenv, "lib");
  return namesIn(lib)
    .map((name) => join(lib, name, "site-packages"))
    .filter(existsSync);
}

function editableFiles(packages: string): [name: string, text: string][] {
  const names = readdirSync(packages).filter((name) => EDITABLE.test(name));
  return names.map((name) => [name, readFileSync(join(packages, name), "utf8")]);
}

/** The links into `root`, with their targets, by which `flit install --symlink` makes a project editable. */
function linkedPackages(root: string, packages: string): [name: string, source: string][] {
  return readdirSync(packages, { withFileTypes: true }).flatMap((entry): [string, string][] => {
    const source = entry.isSymbolicLink() && realPathOf(join(packages, entry.name));
    return source && isInside(root, source) && !isInside(packages, source) ? [[entry.name, source]] : [];
  });
}

/** The paths inside `root` that a virtualenv's editable installs name. */
function pathsInto(root: string, virtualenv: string): string[] {
  return sitePackages(virtualenv).flatMap((packages) => [
    ...editableFiles(packages).flatMap(([, text]) => text.match(pathPattern(root)) ?? []),
    ...linkedPackages(root, packages).map(([, source]) => source),
  ]);
}

/** A path at or below `root`, on a line of its own or in quotes. */
function pathPattern(root: string): RegExp {
  return new RegExp(`(?<=^|['"])${escapeRegExp(root)}(/[^'"\\r\\n]*)?(?=['"]|$)`, "gm");
}
