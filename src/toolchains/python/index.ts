import { captures } from "../../core/text.ts";
import { tomlKeys, tomlSettings, tomlValues } from "../../core/toml.ts";
import type { FileChange, Protection, Toolchain } from "../toolchain.ts";
import { sampler } from "./profiler.ts";
import { project } from "./project.ts";
import { TEST_FILES, testRunner } from "./tests.ts";
import { discoverPaths, findVirtualenvs, isVirtualenv } from "./virtualenv.ts";

const dependencies: Toolchain["dependencies"] = [
  [/(^|\/)[^/]*requirements[^/]*\.(txt|in)$/, (text) => captures(text, /^\s*([A-Za-z\d][\w.-]*)/gm)],
  [/(^|\/)pyproject\.toml$/, inPyproject],
  [/(^|\/)setup\.py$/, inSetupScript],
];

const REQUIREMENT_LISTS = [
  ...["project.dependencies", "project.optional-dependencies.*", "dependency-groups.*", "build-system.requires"],
  ...["tool.*.dev-dependencies", "tool.pdm.dev-dependencies.*", "tool.hatch.envs.*.dependencies"],
];

function inPyproject(text: string): string[] {
  const listed = tomlValues(text, ...REQUIREMENT_LISTS).flat();
  return [
    ...listed.flatMap((requirement) => (typeof requirement === "string" && requirement.match(/^[\w.-]+/)) || []),
    ...tomlKeys(text, "tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies"),
  ];
}

/** An extra, as in `"a[b]"`, closes no list. */
function inSetupScript(text: string): string[] {
  const lists = captures(text, /(?:dependencies|requires)\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]/g);
  return lists.flatMap((items) => captures(items, /(?:^|,)\s*(?:#.*\s*)*["']([\w.-]+)/g));
}

const protection: Protection = {
  runnerFiles: [
    /(^|\/)(\.?pytest\.(ini|toml)|conftest\.py|(site|user)customize\.py)$/,
    // `python -m pytest` looks in the current folder first.
    /^(src\/)?(_?pytest|unittest)(\.py$|\/)/,
  ],
  runnerSettings: [
    [/(^|\/)pyproject\.toml$/, (text) => tomlSettings(text, "tool.pytest")],
    [/(^|\/)(setup\.cfg|tox\.ini)$/, pytestSections],
  ],
  loadsTestFramework: /^[ \t]*(import|from) +(_?pytest|unittest)\b/m,
  inlineTestChange: async (change) =>
    losesDoctest(change.before, change.after) && (await runsDoctests(change))
      ? "alters or removes a doctest"
      : undefined,
  testsShareProcess: true,
  detectsRunner: [
    /\b(sys\._getframe|inspect\.(stack|currentframe)|PYTEST_(CURRENT_TEST|VERSION))\b/,
    /["'](_?pytest|unittest)["'] (not )?in sys\.modules|\bargv\[[01]\]\.endswith\b/,
  ],
  replacesClock: /\btime\.(time|perf_counter|monotonic|process_time)(_ns)?\s*=[^=]/,
};

/** Of an INI file, without comments and blank lines. */
function pytestSections(text: string): string {
  const lines = text.split("\n").map((line) => line.trim());
  const sections = lines
    .filter((line) => /^[^#;]/.test(line))
    .join("\n")
    .split(/\n(?=\[[^,\n]*\](?:\s*#.*)?$)/m);
  return sections.filter((section) => /^\[.*\bpytest/.test(section)).join("\n");
}

/** Each example is a `>>>` line and what it is expected to print. */
export function losesDoctest(before = "", after = ""): boolean {
  const examples = (text: string) =>
    (text.match(/^[ \t]*>>> .*(\r?\n(?![ \t]*(>>> |"""|'''|\r?$)).*)*/gm) ?? []).map((example) =>
      example.replace(/\s+/g, " ").trim(),
    );
  const left = new Set(examples(after));
  return examples(before).some((example) => !left.has(example));
}

/** Most projects have examples in their docstrings, and few run them. */
async function runsDoctests({ repository, base, testCommand }: FileChange): Promise<boolean> {
  const search = ["grep", "--quiet", "-e", "--doctest-modules", base, "--", "*.ini", "*.toml", "*.cfg"];
  return testCommand.includes("doctest") || repository.git.succeeds(search);
}

export const python: Toolchain = {
  extensions: ["py", "pyx"],
  comment: "#",
  projects: [project],
  checkSettings:
    /(^|\/)(\.?(ruff\.toml|mypy\.ini|pylintrc)|\.flake8|\.isort\.cfg|pyrightconfig\.json|pyproject\.toml|setup\.cfg|tox\.ini)$/,
  testFiles: TEST_FILES,
  failureStart: /^\s*(E {2,}|Traceback)/,
  numberWrappers: ["tensor", "array", "np\\.float\\d+"],
  dependencies,
  pawlSeed: {
    expression: (fallback) => `int(os.environ.get("PAWL_SEED", ${fallback}))`,
    withImport(source) {
      const statement = `import os${source.includes("\r\n") ? "\r\n" : "\n"}`;
      if (/^import (\w+, *)*os\b(?! as)/m.test(source)) return source;
      const at = Math.max(0, source.search(/^(import \w|from (?!__future__)[\w.]+ import )/m));
      return source.slice(0, at) + statement + source.slice(at);
    },
  },
  artifacts: {
    sharedCaches: ["pip", "uv", "pypoetry", "pdm", "hatch", "pipenv", "virtualenv", "rattler", "pre-commit", "cython"],
    setupInputs: ["*requirements*.txt", "*pyproject.toml", "*setup.py", "*setup.cfg"],
    packages: ["site-packages", ".venv", "venv", ".pawl-venv"],
    // What setuptools-scm and hatch-vcs write into a package when it is installed.
    copied: ["_version.py"],
    caches: ["__pycache__", "*.pyc", "*.egg-info", ".*_cache", ".hypothesis", ".tox", ".nox"],
    cacheMarkers: ["pyvenv.cfg"],
    bytecode: "__pycache__",
    litter:
      /\.(pyc|prof)$|(^|\/)(\.coverage(\.[^/]*)?$|(htmlcov|\.benchmarks)(\/|$)|(__pycache__|\.(pytest|mypy|ruff)_cache)\/)/,
    extensions: { files: /\.(cpython-[^/]+|pypy[^/]+|abi3)\.so$/, setup: "pip install -e ." },
  },
  environment: {
    codePaths: ["PYTHONPATH"],
    installPaths: ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"],
    discover: discoverPaths,
    // Bytecode that is kept elsewhere would outlive the cleaning of a checkout.
    inCheckout: () => ({ PYTHONPYCACHEPREFIX: undefined }),
    // Otherwise the time to compile would count, and an import that is dropped would pass for a gain.
    forCommand: () => ({ PYTHONDONTWRITEBYTECODE: undefined }),
    seeded: (seed, env) => ({ PYTHONHASHSEED: env.PYTHONHASHSEED ?? String(seed) }),
    unbuffered: { PYTHONUNBUFFERED: "1" },
    findLocal: findVirtualenvs,
    isLocal: isVirtualenv,
  },
  protection,
  testRunner,
  benchmarkTools: [
    {
      format: "pytest-benchmark",
      command: /--benchmark-(only|json)/,
      output: /^-+ benchmark.*: \d+ tests -+$/m,
      flags: '--benchmark-json="$PAWL_REPORT"',
      variable: 'PYTEST_ADDOPTS="--benchmark-json=$PAWL_REPORT"',
    },
  ],
  profilers: [sampler],
};
