// A small instruct model behind `llama-server`, on loopback. The first use downloads about 4 GB into the test cache.
// conda-forge's build uses no AVX. `LLAMA_SERVER` names one that was built for your processor.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../../test/real/cluster.ts";
import { CACHE } from "../../test/real/programs.js";
import { until } from "../../test/support/project.ts";

const MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
const WINDOW = "8192";
const TOOLS = join(CACHE, "llama");
const WEIGHTS = join(CACHE, `${MODEL.replace("/", "+")}.Q4_0.gguf`);

const run = (program, ...args) => execFileSync(program, args, { stdio: ["ignore", 2, 2] });
const tool = (name) => join(TOOLS, "bin", name);

function install() {
  if (!existsSync(tool("llama-server"))) {
    const packages = ["llama.cpp=*=cpu*", "gguf", "huggingface_hub"];
    run("micromamba", "create", "-yq", "--prefix", TOOLS, "--override-channels", "-c", "conda-forge", ...packages);
  }
  if (existsSync(WEIGHTS)) return;
  const work = `${WEIGHTS}.work`;
  mkdirSync(work, { recursive: true });
  const files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];
  run(tool("hf"), "download", MODEL, ...files, "--local-dir", work);
  run(tool("python"), join(import.meta.dirname, "convert.py"), work, join(work, "whole.gguf"));
  run(tool("llama-quantize"), join(work, "whole.gguf"), join(work, "small.gguf"), "Q4_0");
  renameSync(join(work, "small.gguf"), WEIGHTS);
  rmSync(work, { recursive: true });
}

/** `env` points Pawl at it. */
export async function startLocalModel() {
  install();
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const flags = {
    model: WEIGHTS,
    host: "127.0.0.1",
    port,
    "ctx-size": WINDOW,
    parallel: 1,
    temp: 0,
    predict: 400,
    // The model was trained to call tools, but its own template has no place for them.
    "chat-template-file": join(import.meta.dirname, "tools.jinja"),
  };
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const server = spawn(process.env.LLAMA_SERVER ?? tool("llama-server"), args, { stdio: "ignore" });
  const closed = once(server, "close");
  await until(async () => {
    if (server.exitCode !== null) throw new Error(`llama-server ${args.join(" ")} exited with ${server.exitCode}`);
    return (await fetch(`${url}/health`).catch(() => undefined))?.ok;
  }, 120_000);
  return {
    model: `openai-compatible/${MODEL.split("/")[1]}`,
    env: { PAWL_BASE_URL: `${url}/v1`, PAWL_CONTEXT_WINDOW: WINDOW },
    // For a turn. It seldom stops calling tools by itself.
    replies: 2,
    stop: () => server.kill() && closed,
  };
}
