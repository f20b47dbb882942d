// Bundles src/ into dist/, split so that each command loads only its own code.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { lazyPrices } from "./lazy-prices.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

// Libraries on a start-up path are bundled: one file loads several times faster than their hundreds.
const bundled = /^(commander|zod|yaml|picomatch|vscode-jsonrpc|@pydantic\/genai-prices|@ai-sdk\/.*)$/;

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: { pawl: "src/cli/main.ts", reaper: "src/platform/reaper.ts" },
  outdir: dist,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).filter(
    (name) => !bundled.test(name),
  ),
  // Bundled CommonJS libraries still call `require` for Node's own modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  plugins: [lazyPrices],
  write: false,
});

// Files are swapped in whole, chunks before the entry points that name them, so a running Pawl never reads half of one.
mkdirSync(dist, { recursive: true });
const isChunk = (file) => Number(/-[A-Z0-9]{8}\.js$/.test(file.path));
for (const file of outputFiles.toSorted((a, b) => isChunk(b) - isChunk(a))) {
  if (existsSync(file.path) && readFileSync(file.path).equals(file.contents)) continue;
  writeFileSync(`${file.path}.${process.pid}`, file.contents, { mode: 0o755 });
  renameSync(`${file.path}.${process.pid}`, file.path);
}

if (!process.argv.includes("--keep-stale")) {
  const current = new Set(outputFiles.map((file) => basename(file.path)));
  for (const name of readdirSync(dist)) if (!current.has(name)) rmSync(join(dist, name), { recursive: true });
}
