import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { packageFile } from "../src/platform/paths.ts";

/**
 * The exports of some modules of `src/`, compiled as for a release. tsx, which runs the benchmarks, adds a call to each
 * function that is made, and that would be timed too.
 */
export async function asBuilt(name, ...modules) {
  const outfile = join(packageFile("node_modules", ".cache"), `${name}.mjs`);
  const contents = modules.map((module) => `export * from "./${module}";`).join("\n");
  const stdin = { contents, resolveDir: packageFile("src") };
  await build({ stdin, outfile, bundle: true, packages: "external", format: "esm", platform: "node" });
  return import(pathToFileURL(outfile).href);
}
