// Bundles src/ into dist/, split so that each command loads only its own code.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build, transform } from "esbuild";
import { declarations } from "./declarations.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

// Libraries on a start-up path are bundled: one file loads several times faster than their hundreds.
// So are the providers' libraries, which are development dependencies: an install needs only their bundles.
const bundled = /^(commander|marked|unbash|zod|yaml|picomatch|smol-toml|vscode-jsonrpc|@pydantic\/genai-prices)$/;

const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    cli: "src/cli/main.ts",
    index: "src/library/index.ts",
    reaper: "src/platform/reaper.ts",
    recipe: "src/shell/recipe.ts",
    "agent-tool": "src/cli/agent-tool.ts",
  },
  outdir: dist,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).filter(
    (name) => !bundled.test(name),
  ),
  // A chunk that is made from CommonJS has no named exports, so ES builds come first.
  mainFields: ["module", "main"],
  // Where prepare.js puts the providers' libraries in a clone that has no development dependencies.
  nodePaths: [join(root, "scripts", "providers", "node_modules")],
  write: false,
  metafile: true,
});

// esbuild splits only ES modules, but Node's loader for those adds 20 ms to every start. So each piece becomes CommonJS.
async function asCommonJs({ path, text }) {
  const inputs = Object.keys(metafile.outputs[`dist/${basename(path)}`].inputs);
  const { code } = await transform(text, {
    format: "cjs",
    platform: "node",
    supported: { "dynamic-import": false },
    // Libraries load faster so. Pawl's own code keeps its names and lines, for stack traces.
    minify: inputs.length > 0 && inputs.every((input) => input.includes("node_modules/")),
    define: { "import.meta.url": "moduleUrl" },
    banner: `"use strict";${text.includes("import.meta") ? 'const moduleUrl = require("node:url").pathToFileURL(__filename).href;' : ""}`,
  });
  return { path, code };
}

// Temporal bundles this file again, for its sandbox, so it shares no chunk with the rest.
const workflows = await transform(readFileSync(join(root, "src/cluster/workflows.ts"), "utf8"), {
  loader: "ts",
  format: "cjs",
});

const files = [
  { path: join(dist, "workflows.js"), code: workflows.code },
  { path: join(dist, "package.json"), code: '{ "type": "commonjs" }\n' },
  ...(await Promise.all(outputFiles.map(asCommonJs))),
  { path: join(dist, "pawl.js"), code: readFileSync(join(root, "scripts/launcher.cjs"), "utf8") },
  ...declarations(join(root, "src"), "library/index.ts", dist),
];

// For launcher.cjs. V8 compiles a function when it is first called, and would cache only those. It also refuses a
// cache that was made under other flags, so the flag is back to its default before the cache is taken.
const bytecodeFile = (path) => `${path}.${process.versions.v8}.bin`;
function bytecodeOf(code, filename) {
  setFlagsFromString("--no-lazy");
  const script = new Script(`(function (exports, require, module, __filename) {${code}\n})`, { filename });
  setFlagsFromString("--lazy");
  return script.createCachedData();
}

function swapIn(path, content) {
  writeFileSync(`${path}.${process.pid}`, content, { mode: 0o755 });
  renameSync(`${path}.${process.pid}`, path);
}

// Files are swapped in whole, chunks before the entry points that name them, so a running Pawl never reads half of one.
mkdirSync(dist, { recursive: true });
const isChunk = (file) => Number(/-[A-Z0-9]{8}\.js$/.test(file.path));
for (const { path, code } of files.toSorted((a, b) => isChunk(b) - isChunk(a))) {
  const changed = !existsSync(path) || readFileSync(path, "utf8") !== code;
  if (isChunk({ path }) && (changed || !existsSync(bytecodeFile(path))))
    swapIn(bytecodeFile(path), bytecodeOf(code, path));
  if (changed) swapIn(path, code);
}

if (!process.argv.includes("--keep-stale")) {
  const current = new Set(files.flatMap(({ path }) => [path, bytecodeFile(path)]).map((path) => basename(path)));
  for (const name of readdirSync(dist)) if (!current.has(name)) rmSync(join(dist, name), { recursive: true });
}
