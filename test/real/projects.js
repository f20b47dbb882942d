import { createHash } from "node:crypto";
import { join } from "node:path";
import { CACHE } from "./programs.js";

/**
 * The third-party projects of the real tests and the benchmarks. `scripts/install-projects.js` fetches them.
 *
 * - `source`: a PyPI source distribution, an npm tarball, the upstream tarball of a Debian source package, or a
 *   Rust crate or Go package as Debian ships it.
 * - `pip`, `npm`: what it needs besides, at pinned versions. Wheels are offered to pip, and `node_modules` is copied in.
 * - `fetch`: a command that downloads anything else into the project's folder, which has the sources in `source`.
 * - `ignore`: lines for `.gitignore`, which most archives leave out.
 * - `setup`: what its contributors' guide says to run in a fresh clone. It runs without a network.
 * - `onRequest`: only a benchmark uses it, so it is fetched only when it is named.
 */
export const PROJECTS = {
  mistune: {
    source: { pypi: "mistune==3.4.0" },
    pip: ["setuptools==80.9.0", "wheel==0.45.1", "pytest==8.4.2", "pytest-benchmark==5.1.0"],
    ignore: [".venv/", "__pycache__/", "*.egg-info/", ".pytest_cache/", ".benchmarks/", "build/"],
    setup: "python3 -m venv .venv && .venv/bin/pip install --quiet --editable . pytest pytest-benchmark",
  },
  qs: {
    source: { npm: "qs@6.13.0" },
    npm: [
      ...[
        "side-channel@1.0.6",
        "tape@5.9.0",
        "es-value-fixtures@1.4.2",
        "for-each@0.3.3",
        "has-override-mistake@1.0.1",
      ],
      ...["has-property-descriptors@1.0.2", "has-symbols@1.0.3", "iconv-lite@0.5.2", "mock-property@1.1.0"],
      ...["object-inspect@1.13.2", "safer-buffer@2.1.2"],
    ],
    ignore: ["node_modules/"],
  },
  minimist: {
    source: { npm: "minimist@1.2.8" },
    // It uses tape. The tests of Pawl's results also need jest.
    npm: ["tape@5.9.0", "jest@29.7.0"],
    ignore: ["node_modules/"],
  },
  // Only its test runners are used.
  runners: { source: { npm: "minimist@1.2.8" }, npm: ["mocha@11.7.5", "ava@6.4.1", "turbo@2.11.18"] },
  markdown: {
    source: { pypi: "markdown==3.7" },
    pip: ["PyYAML==6.0.2", "setuptools==80.9.0", "wheel==0.45.1"],
    ignore: [".venv/", "__pycache__/", "*.egg-info/", "build/"],
    setup: "python3 -m venv .venv && .venv/bin/pip install --quiet --editable . PyYAML",
  },
  strsim: {
    source: { crate: "strsim-0.10.0" },
    ignore: ["target/", "Cargo.lock"],
  },
  click: {
    source: { pypi: "click==8.3.1" },
    fetch: `python3 -m pip install --quiet --target tools uv==0.12.21 && cd source &&
      UV_PROJECT_ENVIRONMENT=../venv ../tools/bin/uv sync --quiet --cache-dir ../uv-cache --frozen --no-default-groups \\
        --group tests --python "$(python3 -c 'import sys; print(sys.executable)')" && rm -r ../venv`,
    ignore: [".venv/", "__pycache__/", ".pytest_cache/"],
  },
  zod: {
    source: { npm: "zod@4.1.12" },
    fetch: `npm install --prefix tools --no-audit --no-fund pnpm@10.34.10 && echo {} > package.json &&
      tools/node_modules/.bin/pnpm add --store-dir store vitest@3.2.4 vite@6.3.6 tsx@4.20.6 && rm -r store`,
    ignore: ["node_modules/"],
  },
  "trace-mapping": {
    source: { npm: "@jridgewell/trace-mapping@0.3.31" },
    npm: ["@jridgewell/sourcemap-codec@1.5.5", "@jridgewell/resolve-uri@3.1.2", "esbuild@0.25.10"],
    ignore: ["node_modules/", "dist/"],
  },
  cjson: {
    source: { debian: "cjson=1.7.15" },
    ignore: ["build/"],
  },
  goldmark: { source: { debian: "golang-github-yuin-goldmark=1.5.4" } },
  sqlparse: {
    source: { pypi: "sqlparse==0.5.3" },
    pip: ["uv==0.8.22", "hatchling==1.27.0", "editables==0.5", "pytest==8.4.2"],
    ignore: [".venv/", "__pycache__/", ".pytest_cache/"],
    onRequest: true,
  },
  tomlkit: {
    source: { pypi: "tomlkit==0.13.2" },
    pip: ["poetry==1.8.5", "pytest==8.4.2", "PyYAML==6.0.2"],
    ignore: ["__pycache__/", ".pytest_cache/"],
    onRequest: true,
  },
  "secure-json-parse": {
    source: { npm: "secure-json-parse@4.0.0" },
    npm: ["pnpm@9.15.9", "tape@5.9.0", "nyc@17.1.0", "benchmark@2.1.4"],
    ignore: ["node_modules/", ".nyc_output/"],
    onRequest: true,
  },
  "fast-uri": {
    source: { npm: "fast-uri@3.0.6" },
    npm: ["tape@5.9.0", "ajv@8.17.1", "benchmark@2.1.4", "uri-js@4.4.1"],
    ignore: ["node_modules/"],
    onRequest: true,
  },
  marked: {
    source: { debian: "node-marked=4.2.3+ds+~4.0.7" },
    npm: [
      ...["@babel/core@7.20.2", "@babel/preset-env@7.20.2", "@rollup/plugin-babel@6.0.2", "rollup@3.3.0"],
      ...["@rollup/plugin-commonjs@23.0.2", "rollup-plugin-license@3.0.1", "uglify-js@3.17.4", "jasmine@4.5.0"],
      ...["@markedjs/html-differ@4.0.2", "front-matter@4.0.2", "highlight.js@11.6.0"],
    ],
    ignore: ["/lib/", "marked.min.js"],
    onRequest: true,
  },
  btree: { source: { go: "github.com/google/btree in golang-github-google-btree-dev" }, onRequest: true },
  "http-parser": { source: { debian: "http-parser=2.9.4" }, onRequest: true },
};

/** Named after all that is fetched, so that a new pin never meets an old download. */
export function projectFolder(name) {
  const { source, pip, npm, fetch } = PROJECTS[name];
  const pins = createHash("sha256").update(JSON.stringify([source, pip, npm]) + (fetch ?? ""));
  return join(CACHE, "projects", `${name}-${pins.digest("hex").slice(0, 12)}`);
}
