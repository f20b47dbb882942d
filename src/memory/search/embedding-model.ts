import { hash } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { MINUTE } from "../../core/duration.ts";
import { messageOf, PawlError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { type Env, pawlHome, privateDir, removeTree } from "../../platform/paths.ts";
import { startProcess } from "../../platform/process.ts";

/**
 * Stored vectors and the threshold in relevance.ts hold for these exact files. Of five models tried on the tuning queries,
 * only all-mpnet-base-v2 was clearly better, by 6 points, and it has five times the weights.
 */
export const MODEL = "Xenova/all-MiniLM-L6-v2";
const FILES = [
  ["onnx/model_quantized.onnx", "model.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"],
  ["tokenizer.json", "tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"],
] as const;
/** The runtime holds 240 MB of binaries for six platforms, so it is no dependency of Pawl's. */
const PACKAGES = ["onnxruntime-node@1.22.0", "@huggingface/tokenizers@0.2.0"];
const DIMENSIONS = 384;
/** The model was trained on texts of up to 128 tokens. */
const MAX_TOKENS = 128;
const TIMEOUT_MS = 10 * MINUTE;

/** A text's meaning as a unit vector, scaled by 127. */
export type Embed = (text: string) => Promise<Int8Array>;

/** The parts of the two packages that are used. */
interface Runtime {
  Tensor: new (type: "int64", data: BigInt64Array, shape: number[]) => object;
  InferenceSession: {
    create(
      path: string,
      options: object,
    ): Promise<{ run(inputs: object): Promise<{ last_hidden_state: { data: Float32Array } }> }>;
  };
}
interface Tokenizers {
  Tokenizer: new (definition: object, config: object) => { encode(text: string): { ids: number[] } };
}

const loaded = new Map<string, Promise<Embed>>();

export function modelDir(env: Env): string {
  return join(pawlHome(env), "embeddings");
}

/** Undefined unless the user has installed it. */
export function openModel(dir: string): Promise<Embed> | undefined {
  if (!existsSync(dir)) {
    loaded.delete(dir);
    return undefined;
  }
  if (!loaded.has(dir)) loaded.set(dir, load(dir));
  return loaded.get(dir);
}

/** Downloads the model and its runtime. They are moved into place once they have been seen to work. */
export async function installModel(env: Env): Promise<void> {
  const partial = mkdtempSync(join(privateDir(pawlHome(env)), "embeddings-partial-"));
  try {
    for (const [path, name, sha256] of FILES) writeFileSync(join(partial, name), await download(path, sha256, env));
    await installRuntime(partial, env);
    await (await load(partial))("a test");
    removeTree(modelDir(env));
    renameSync(partial, modelDir(env));
  } finally {
    removeTree(partial);
  }
}

async function download(path: string, sha256: string, env: Env): Promise<Uint8Array> {
  const url = `${(env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "")}/${MODEL}/resolve/main/${path}`;
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const bytes = new Uint8Array(await response.arrayBuffer());
    if (hash("sha256", bytes) !== sha256) throw new Error("its checksum is not the expected one");
    return bytes;
  } catch (error) {
    throw new PawlError(`Cannot download ${url}: ${messageOf(error)}. To use a mirror, set HF_ENDPOINT.`);
  }
}

async function installRuntime(dir: string, env: Env): Promise<void> {
  const args = [
    "install",
    "--prefix",
    dir,
    "--global=false",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    ...PACKAGES,
  ];
  const npm = startProcess("npm", args, { cwd: dir, env, timeoutMs: TIMEOUT_MS });
  const [, errors, { code }] = await Promise.all([readAll(npm.stdout), readAll(npm.stderr), npm.exited]);
  if (code !== 0) throw new PawlError(`npm could not install ${PACKAGES.join(" and ")}: ${oneLine(errors, 400)}`);

  const binaries = join(dir, "node_modules", "onnxruntime-node", "bin", "napi-v6");
  const removeAllBut = (folder: string, kept: string) => {
    for (const name of readdirSync(folder)) if (name !== kept) rmSync(join(folder, name), { recursive: true });
  };
  removeAllBut(binaries, process.platform);
  removeAllBut(join(binaries, process.platform), process.arch);
}

async function load(dir: string): Promise<Embed> {
  const require = createRequire(join(dir, "package.json"));
  const { InferenceSession, Tensor }: Runtime = require("onnxruntime-node");
  const { Tokenizer }: Tokenizers = require("@huggingface/tokenizers");
  const tokenizer = new Tokenizer(JSON.parse(readFileSync(join(dir, "tokenizer.json"), "utf8")), {});
  // More threads gain nothing on one sentence, and would disturb a run's measurements.
  const session = await InferenceSession.create(join(dir, "model.onnx"), { intraOpNumThreads: 1 });
  const tensor = (values: number[]) => new Tensor("int64", BigInt64Array.from(values, BigInt), [1, values.length]);
  return async (text) => {
    const all = tokenizer.encode(text.slice(0, 8 * MAX_TOKENS)).ids;
    // The last token marks the end.
    const ids = all.length > MAX_TOKENS ? [...all.slice(0, MAX_TOKENS - 1), ...all.slice(-1)] : all;
    const { last_hidden_state } = await session.run({
      input_ids: tensor(ids),
      attention_mask: tensor(ids.map(() => 1)),
      token_type_ids: tensor(ids.map(() => 0)),
    });
    return meanOfTokens(last_hidden_state.data);
  };
}

function meanOfTokens(states: Float32Array): Int8Array {
  const sums: number[] = [];
  for (let dimension = 0; dimension < DIMENSIONS; dimension++) {
    let sum = 0;
    for (let at = dimension; at < states.length; at += DIMENSIONS) sum += states[at] ?? 0;
    sums.push(sum);
  }
  const length = Math.hypot(...sums);
  return new Int8Array(sums.map((sum) => Math.round((127 * sum) / length)));
}

export function cosine(a: Int8Array, b: Int8Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] ?? 0) * (b[at] ?? 0);
  return sum / 127 ** 2;
}
