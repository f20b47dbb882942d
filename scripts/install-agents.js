// Installs the pinned packages of `npm run test:real` into a cache folder, away from any agent that you use yourself.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { folderOf, markerOf, PACKAGES } from "../test/real/programs.js";

for (const [name, spec] of Object.entries(PACKAGES)) {
  if (existsSync(markerOf(name))) continue;
  const folder = folderOf(name);
  console.error(`Installing ${spec} in ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  // Some agents put their binary in place with an install script.
  const flags = ["--prefix", folder, "--ignore-scripts=false", "--no-audit", "--no-fund"];
  execFileSync("npm", ["install", ...flags, spec], { cwd: folder, stdio: "inherit" });
  writeFileSync(markerOf(name), "");
}
