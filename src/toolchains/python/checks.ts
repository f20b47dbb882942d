import { Chores, committedFiles } from "../chores.ts";
import type { ProjectFolder } from "../folder.ts";

const SETTINGS = ["pyproject.toml", "setup.cfg", "tox.ini"];

export function checkCommands(folder: ProjectFolder, python: string): string[] {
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
