import type { Toolchain } from "../toolchain.ts";
import { sampler } from "./profiler.ts";
import { project } from "./project.ts";
import { dependencies, protection } from "./protection.ts";
import { TEST_FILES, testRunner } from "./tests.ts";
import { discoverPaths, findVirtualenvs, isVirtualenv } from "./virtualenv.ts";

export const python: Toolchain = {
  extensions: ["py", "pyx"],
  comment: "#",
  projects: [project],
  checkSettings:
    /(^|\/)(\.?(ruff\.toml|mypy\.ini|pylintrc)|\.flake8|\.isort\.cfg|pyrightconfig\.json|pyproject\.toml|setup\.cfg|tox\.ini)$/,
  testFiles: TEST_FILES,
  harnessFiles: /(^|[/._-])conftest([/._-]|$)/i,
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
