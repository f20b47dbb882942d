import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { tomlValues } from "../../core/toml.ts";
import { type Env, userHome } from "../../platform/paths.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import type { Environment } from "../toolchain.ts";

export const environment: Environment = {
  privateOutput: (root, env) => (sharesTarget(env, root) ? "target" : undefined),
  inCheckout(checkout, root, env) {
    const target = join(checkout, "target");
    return sharesTarget(env, root) ? { CARGO_TARGET_DIR: target, CARGO_BUILD_BUILD_DIR: target } : {};
  },
};

function sharesTarget(env: Env, root: string): boolean {
  if (env.CARGO_TARGET_DIR || env.CARGO_BUILD_TARGET_DIR || env.CARGO_BUILD_BUILD_DIR) return true;
  if (!existsSync(join(root, "Cargo.toml"))) return false;
  const folders = [
    env.CARGO_HOME ?? join(userHome(env), ".cargo"),
    join(root, ".cargo"),
    join(dirname(root), ".cargo"),
  ];
  const settings = folders.flatMap((dir) =>
    ["config.toml", "config"].map((name) => readTextIfPresent(join(dir, name))),
  );
  const targets = settings.flatMap((text) => tomlValues(text, "build.target-dir", "build.build-dir"));
  return targets.some((target) => /^(\/|\.\.|\{)/.test(String(target)));
}
