import { join, posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { tomlValues } from "../../core/toml.ts";
import { isInside, which } from "../../platform/paths.ts";
import { simpleCommands } from "../../shell/referenced-paths.ts";
import { Chores, committedFiles } from "../chores.ts";
import { isBenchmarkScript, type ProjectFolder } from "../folder.ts";
import type { Conventions, ProjectKind } from "../toolchain.ts";
import { testCommands } from "./tests.ts";
import { activeVirtualenv, isManagedBy, isVirtualenv, poetryVirtualenv } from "./virtualenv.ts";

export const project: ProjectKind = {
  manifests: ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"],
  programs: /^((python|pypy)[\d.]*|pytest|uv|poetry)$/,
  runsLooseFiles: true,
  exampleBenchmark: "python bench.py",
  read,
};

interface Environment {
  tool: string;
  /** The virtualenv that each checkout will have, from the project's folder. */
  virtualenv?: string;
  /** What goes before a program's name to start it, where the tool keeps the virtualenv elsewhere. */
  prefix?: string;
  setup?: string;
}

async function read(folder: ProjectFolder): Promise<Conventions> {
  const environment = await environmentOf(folder);
  const { tool, virtualenv, prefix, setup } = environment;
  const onPath = which("python", folder.env) ? "python" : "python3";
  const python = virtualenv ? shellQuote(`${virtualenv}/bin/python`) : prefix ? `${prefix}python` : onPath;

  const timed = folder.matching(/(^|\/)[^/]*(test|bench)[^/]*\.py$/, /^\s*def \w+\([^)]*\bbenchmark\b/m);
  const scripts = folder.matching(/\.py$/).filter((file) => isBenchmarkScript(file) && !timed.includes(file));

  return {
    kind: tool ? `Python with ${tool}` : "Python",
    setup,
    build: buildOf(folder, python, virtualenv),
    tests: testCommands(folder, python, timed),
    checks: checkCommands(folder, python),
    benchmarks: [
      ...timed.map((file) => `${python} -m pytest -q ${shellQuote(file)} --benchmark-only --benchmark-max-time=0.3`),
      ...scripts.map((file) => `${python} ${shellQuote(file)}`),
    ],
    needs: [...versionFiles(folder), ...(virtualenv && folder.path !== "." && !setup ? [virtualenv] : [])],
    command: inEnvironment(folder, environment),
  };
}

async function environmentOf(folder: ProjectFolder): Promise<Environment> {
  const { root, env, top } = folder;
  const here = join(root, folder.path);
  const tool = ["poetry", "uv"].find((name) => isManagedBy(name, here, root));
  const active = env.VIRTUAL_ENV ? activeVirtualenv(env) : undefined;
  if (active && !isInside(root, active)) return { tool: tool ?? "the active virtualenv" };

  const found = active ?? [here, root].flatMap(usualVirtualenvs).find(isVirtualenv);
  if (found) return { tool: tool ?? "a virtualenv", virtualenv: posix.relative(here, found) };
  if (!tool || !which(tool, env)) return { tool: "" };
  if (tool === "uv") {
    const lock = folder.has("uv.lock") ? "." : top.has("uv.lock") && folder.wayUp;
    return { tool, virtualenv: posix.join(lock || ".", ".venv"), setup: lock ? "uv sync --frozen" : "uv sync" };
  }
  // Poetry takes long to start, which would hide small gains. A checkout is told of its virtualenv at the root only.
  if (await poetryVirtualenv(here, env))
    return { tool, prefix: folder.path === "." ? '"$VIRTUAL_ENV"/bin/' : "poetry run " };
  return { tool, virtualenv: ".venv", setup: "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install" };
}

function usualVirtualenvs(dir: string): string[] {
  return [".venv", "venv", "env", ".env"].map((name) => join(dir, name));
}

/** Names the virtualenv's own program, so that the command means the same in a shell where that is not active. */
function inEnvironment(folder: ProjectFolder, { virtualenv, prefix }: Environment): string | undefined {
  const start = /^((?:cd \S+ && )?(?:\w+=\S* )*)(?:(?:uv|poetry) run )?(python3?|pytest)(?= |$)/;
  const [whole, before = "", program = ""] = start.exec(folder.command) ?? [];
  if (!whole) return undefined;
  const rest = folder.command.slice(whole.length);
  if (!virtualenv) return prefix && before + prefix + program + rest;
  const from = simpleCommands(folder.command)[0]?.dir ?? ".";
  const path = posix.relative(`/${from}`, posix.join("/", folder.path, virtualenv, "bin", program));
  return before + shellQuote(path) + rest;
}

/** Only extension modules need one. */
function buildOf(folder: ProjectFolder, python: string, virtualenv: string | undefined): string | undefined {
  if (/\b(ext_modules|cythonize)\b/.test(folder.read("setup.py"))) return `${python} setup.py build_ext --inplace`;
  if (!tomlValues(folder.read("pyproject.toml"), "build-system.build-backend").includes("maturin")) return undefined;
  return `${virtualenv ? `. ${shellQuote(`${virtualenv}/bin/activate`)} && ` : ""}maturin develop --release`;
}

/** setuptools-scm and its kin write the version into the package when it is installed. */
function versionFiles(folder: ProjectFolder): string[] {
  const packages = folder.matching(/^(src\/)?\w+\/__init__\.py$/).map(posix.dirname);
  return packages.flatMap((dir) => ["_version.py", "version.py", "__version__.py"].map((name) => `${dir}/${name}`));
}

const SETTINGS = ["pyproject.toml", "setup.cfg", "tox.ini"];

function checkCommands(folder: ProjectFolder, python: string): string[] {
  const chores = new Chores(folder, {
    files: ["tox.ini", "noxfile.py"],
    launchers: "(?:uv|poetry|pdm|hatch) run |uvx |python3? -m ",
  });
  const settings = SETTINGS.map((file) => folder.read(file)).join("\n");
  const hasSection = (name: string) => new RegExp(`^\\[(tool[.:])?${name}[\\].]`, "m").test(settings);
  const uses = (tool: string, ...files: string[]) => hasSection(tool) || folder.has(...files) || chores.mention(tool);
  /** As the project calls it or, failing that, on all of its files. */
  const call = (tool: string, flag = "") => {
    const own = chores.argumentsOf(tool);
    const command = [python, "-m", tool, own?.includes(flag) ? "" : flag].filter(Boolean).join(" ");
    return own ? `${command} ${own}` : `${committedFiles("*.py")} ${command}`;
  };
  const packages = folder
    .matching(/^(src\/)?(?!tests?\/|docs?\/|bench)\w+\/__init__\.py$/)
    .map((file) => file.replace(/\/[^/]+$/, ""));
  const onPackages = (tool: string, hasOwnPaths: boolean) =>
    `${python} -m ${tool} ${chores.argumentsOf(tool) ?? (hasOwnPaths ? "" : packages.join(" ") || ".")}`.trim();
  const mypyHasPaths = /^(files|packages|modules) *=/m.test(`${settings}\n${folder.read("mypy.ini")}`);

  return [
    uses("ruff", "ruff.toml", ".ruff.toml") &&
      `${python} -m ruff check --no-fix ${chores.argumentsOf("ruff check") ?? "."}`,
    (hasSection("ruff.format") || chores.mention("ruff[ -]format")) && `${python} -m ruff format --check .`,
    uses("flake8", ".flake8") && call("flake8"),
    uses("black") && call("black", "--check"),
    uses("isort", ".isort.cfg") && call("isort", "--check"),
    uses("pylint", ".pylintrc", "pylintrc") && onPackages("pylint", false),
    uses("mypy", "mypy.ini", ".mypy.ini") && onPackages("mypy", mypyHasPaths),
    uses("pyright", "pyrightconfig.json") && onPackages("pyright", true),
  ].flatMap((command) => command || []);
}
