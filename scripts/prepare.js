// Builds after `npm ci`, and before packing. A global install from git runs this in a bare clone, so there it first
// installs what the build needs, and no other development tool.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

if (!existsSync("node_modules/esbuild")) {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  const tools = ["esbuild", "typescript"].map((name) => `${name}@${packages[`node_modules/${name}`].version}`);
  const flags = ["--global=false", "--ignore-scripts", "--no-audit", "--no-fund"];
  const npm = (...args) =>
    execFileSync(process.execPath, [process.env.npm_execpath, ...args, ...flags], { stdio: ["ignore", 2, 2] });
  npm("ci", "--prefix", ".", "--omit=dev");
  npm("install", "--prefix", "scripts", "--no-save", ...tools);
}
await import("./build.js");
