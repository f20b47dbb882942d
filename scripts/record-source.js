// Runs after an install. npm keeps no note of where a global package came from, and `pawl update` needs to know.
import { existsSync, writeFileSync } from "node:fs";

const source = process.env.npm_package_resolved;
if (source && source !== "null" && !existsSync("src")) writeFileSync("installed-from", `${source}\n`);
