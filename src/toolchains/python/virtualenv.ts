import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { SECOND } from "../../core/duration.ts";
import { shellQuote } from "../../core/text.ts";
import { collect } from "../../platform/output.ts";
import { type Env, isInside, which } from "../../platform/paths.ts";
import { startProcess } from "../../platform/process.ts";
import type { Repository } from "../../platform/repository.ts";

// An editable install names the user's tree by its absolute path, and a copy of a virtualenv would be large and still
// name it. So each checkout gets a thin virtualenv of its own: it imports the packages of the user's, has their
// editable installs pointed at the checkout, and takes whatever is installed later.

/** One of the user's virtualenvs, and where a checkout has its own. */
export interface Virtualenv {
  original: string;
  /** From the checkout's root. */
  path: string;
  /** Changes when a package is installed or removed. */
  stamp: string;
  /** Absolute paths in the repository that editable installs name but git ignores, so no checkout has them. */
  ignored: string[];
}

/** Where a checkout has its own of an active virtualenv that lies outside the repository. */
const OUTSIDE = ".pawl-venv";
/** The files in site-packages through which pip, uv, poetry, hatch and setuptools install a project as editable. */
const EDITABLE = /\.(pth|egg-link)$|^_+editable.*\.py$/;
const SCRIPT_LIMIT = 256 * 1024;
/** Older kernels cut a longer `#!` line. */
const SHEBANG_LIMIT = 127;

const PROJECT_FILES = ["pyproject.toml", "setup.py", "setup.cfg"];
const PRINT_IMPORT_PATHS = `import os, sys
finders = [m for name, m in list(sys.modules.items()) if name.startswith("__editable__")]
print(*sys.path, *(os.path.dirname(p) for m in finders for p in getattr(m, "MAPPING", {}).values()), sep="\\n")`;

export function isVirtualenv(dir: string): boolean {
  return existsSync(join(dir, "pyvenv.cfg"));
}

/** Whether a path from `root` lies in a virtualenv at its top, of which each checkout has its own. */
export function isInVirtualenv(root: string, path: string): boolean {
  return isVirtualenv(join(root, path.split("/")[0] ?? ""));
}

/** Those at the repository's top, those at `named` paths in it, and the active one wherever it is. */
export async function findVirtualenvs(
  repository: Repository,
  env: Env,
  named: string[],
  hasSetup: boolean,
): Promise<Virtualenv[]> {
  const { root, git } = repository;
  const active = activeVirtualenv(env);
  const inTree = [...readdirSync(root), ...named].map((path) => join(root, path));
  const candidates = new Set([...inTree, ...(active && isInside(root, active) ? [active] : [])]);
  const places = [...candidates].filter(isVirtualenv).map((original) => ({ original, path: relative(root, original) }));
  // Set-up would install into the user's own.
  const installs = hasSetup && [...PROJECT_FILES, "requirements.txt"].some((name) => existsSync(join(root, name)));
  if (active && !isInside(root, active) && (installs || pathsInto(root, active).length > 0))
    places.push({ original: active, path: OUTSIDE });

  const found: Virtualenv[] = [];
  for (const place of places) {
    if (await git.run(["ls-files", "--", `:(literal)${place.path}/pyvenv.cfg`])) continue;
    const paths = pathsInto(root, place.original).filter((path) => path !== root && !isInside(place.original, path));
    const ignored = paths.length > 0 ? await git.ask(["check-ignore", "-z", "--stdin"], `${paths.join("\0")}\0`) : "";
    const stamp = sitePackages(place.original)
      .map((dir) => statSync(dir).mtimeMs)
      .join();
    found.push({ ...place, stamp, ignored: ignored?.split("\0").filter(Boolean) ?? [] });
  }
  return found;
}

function activeVirtualenv(env: Env): string | undefined {
  const python = which("python", env) ?? which("python3", env);
  const found = [env.VIRTUAL_ENV, python && dirname(dirname(python))].find((dir) => dir && isVirtualenv(dir));
  return found && realpathSync(found);
}

/**
 * The environment with what only Python's own tools can tell: Poetry's virtualenv, which it keeps outside the project
 * under a name made from the project's path, and editable installs in an interpreter that is no virtualenv, as conda's.
 */
export async function withPythonPaths(root: string, env: Env): Promise<Env> {
  if (activeVirtualenv(env) || !PROJECT_FILES.some((name) => existsSync(join(root, name)))) return env;
  const ask = async (cwd: string, name: string, ...args: string[]) => {
    const [program, lines] = [which(name, env), [] as string[]];
    if (program)
      await collect(startProcess(program, args, { cwd, env, timeoutMs: 20 * SECOND }), (line) => lines.push(line));
    return lines;
  };
  // Many libraries commit no lockfile.
  const manifest = join(root, "pyproject.toml");
  const usesPoetry =
    existsSync(join(root, "poetry.lock")) || (existsSync(manifest) && readFileSync(manifest).includes("[tool.poetry"));
  const [poetrys] = usesPoetry ? await ask(root, "poetry", "env", "info", "--path") : [];
  if (poetrys && isVirtualenv(poetrys) && !isInside(root, poetrys)) return { ...env, VIRTUAL_ENV: poetrys };
  const own = env.PYTHONPATH?.split(delimiter) ?? [];
  const paths = await ask(root, "python3", "-c", PRINT_IMPORT_PATHS);
  const editable = paths.filter((path) => path.startsWith("/") && isInside(root, path) && !own.includes(path));
  return editable.length > 0 ? { ...env, PYTHONPATH: [...own, ...new Set(editable)].join(delimiter) } : env;
}

/** Makes a checkout's own virtualenv, in place of whatever is there. */
export function createVirtualenv({ original, path, ignored }: Virtualenv, root: string, checkout: string): void {
  const own = join(checkout, path);
  rmSync(own, { recursive: true, force: true });
  mkdirSync(join(own, "bin"), { recursive: true });
  for (const name of readdirSync(original)) {
    if (name === "pyvenv.cfg") writeFileSync(join(own, name), readFileSync(join(original, name)));
    else if (name === "lib64") symlinkSync("lib", join(own, name));
    else if (name === "src") symlinkSync(join(original, name), join(own, name));
    else if (!/^(bin|lib|\..*)$/.test(name)) linkFiles(join(original, name), join(own, name));
  }

  // One that was made on Windows has no bin.
  for (const name of existsSync(join(original, "bin")) ? readdirSync(join(original, "bin")) : []) {
    const [from, to] = [join(original, "bin", name), join(own, "bin", name)];
    const stat = statSync(from, { throwIfNoEntry: false });
    const text = stat?.isFile() && stat.size < SCRIPT_LIMIT ? readFileSync(from, "utf8") : "";
    if (!text.startsWith("#!") && !/^activate/i.test(name)) symlinkSync(from, to);
    else writeFileSync(to, scriptFor(text, original, own), { mode: stat?.mode });
  }

  for (const packages of sitePackages(original)) {
    const target = join(own, relative(original, packages));
    mkdirSync(target, { recursive: true });
    // Python reads these files in the order of their names, and the others may import from the user's packages.
    writeFileSync(join(target, "!pawl.pth"), `${packages}\n`);
    for (const [name, text] of editableFiles(packages)) {
      const repointed = text.replace(pathPattern(root), (found) =>
        ignored.includes(found) ? found : checkout + found.slice(root.length),
      );
      writeFileSync(join(target, name), repointed);
    }
    for (const [name, source] of linkedPackages(root, packages))
      if (!ignored.includes(source)) symlinkSync(join(checkout, relative(root, source)), join(target, name));
  }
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
  return (existsSync(lib) ? readdirSync(lib) : []).map((name) => join(lib, name, "site-packages")).filter(existsSync);
}

function editableFiles(packages: string): [name: string, text: string][] {
  const names = readdirSync(packages).filter((name) => EDITABLE.test(name));
  return names.map((name) => [name, readFileSync(join(packages, name), "utf8")]);
}

/** The links into `root`, with their targets, by which `flit install --symlink` makes a project editable. */
function linkedPackages(root: string, packages: string): [name: string, source: string][] {
  return readdirSync(packages, { withFileTypes: true }).flatMap((entry): [string, string][] => {
    const link = join(packages, entry.name);
    const source = entry.isSymbolicLink() && existsSync(link) && realpathSync(link);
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
  return new RegExp(`(?<=^|['"])${root.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(/[^'"\\r\\n]*)?(?=['"]|$)`, "gm");
}
