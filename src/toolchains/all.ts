import { c } from "./c/index.ts";
import { go } from "./go/index.ts";
import { jvm } from "./jvm/index.ts";
import { node } from "./node/index.ts";
import { others } from "./others.ts";
import { python } from "./python/index.ts";
import { rust } from "./rust/index.ts";
import type { Toolchain } from "./toolchain.ts";

/** Of two that fit a project equally, the earlier wins. */
export const TOOLCHAINS: Toolchain[] = [python, node, rust, go, c, jvm, ...others];

export const ENVIRONMENTS = TOOLCHAINS.flatMap(({ environment }) => environment ?? []);

// A metric with no command of its own is a script in a manifest, which only one toolchain has.
export * as packageScripts from "./node/scripts.ts";
