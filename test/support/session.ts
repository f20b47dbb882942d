import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openAssistant } from "../../src/daemon/assistant.ts";
import { project } from "./fixtures.ts";
import { startModelServer } from "./model-server.ts";

export const call = (name, input) => ({ calls: [{ name, input }] });

/** A script that gives its replies in turn, whatever it is sent, and repeats the last. A reply may be a function. */
export function oneByOne(...replies) {
  return (request) => {
    const reply = replies.length > 1 ? replies.shift() : replies[0];
    return typeof reply === "function" ? reply(request) : reply;
  };
}

/** A project whose environment selects a scripted model. */
export async function withModel(script, files = {}, provider = "openai-compatible") {
  const server = await startModelServer(script);
  onTestFinished(server.close);
  const repo = project(files);
  const models = { anthropic: "claude-sonnet-4-5", openai: "gpt-5" };
  Object.assign(repo.env, {
    PAWL_PROVIDER: provider,
    PAWL_MODEL: models[provider] ?? "scripted",
    PAWL_BASE_URL: `${server.url}/v1`,
    ANTHROPIC_API_KEY: "dummy",
    OPENAI_API_KEY: "dummy",
  });
  return { repo, requests: server.requests };
}

/** The built-in agent in this process, in auto-accept mode and without a sandbox unless `settings` say otherwise. */
export async function assistantFor(script, { files, config, ...settings } = {}) {
  const { repo, requests } = await withModel(script, files);
  if (config) repo.write({ [join(".pawl", "config.json")]: JSON.stringify(config) });
  const events = [];
  const base = { cwd: repo.dir, env: repo.env, mode: "auto-accept", sandbox: false };
  const assistant = await openAssistant({ ...base, ...settings }, { emit: (event) => events.push(event) });
  onTestFinished(() => assistant.close());
  const prompt = (text, signal = new AbortController().signal) => assistant.prompt(text, signal);
  return { repo, requests, events, prompt };
}
