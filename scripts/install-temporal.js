// Installs the Temporal server of `npm run test:real` and of the scale benchmark into a cache folder, from conda-forge.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { TEMPORAL } from "../test/real/programs.js";

const { spec, folder } = TEMPORAL;
if (!existsSync(join(folder, "bin", "temporal"))) {
  console.error(`Installing ${spec} in ${folder}`);
  const args = ["create", "--yes", "--quiet", "--prefix", folder, "--override-channels", "-c", "conda-forge", spec];
  const { status, error } = spawnSync("micromamba", args, { stdio: "inherit" });
  if (error) console.error(`This needs micromamba. Install it, or put Temporal's CLI at ${folder}/bin/temporal.`);
  process.exitCode = status ?? 1;
}
