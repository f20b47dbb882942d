import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { startModelServer } from "../support/model-server.ts";
import { installed } from "./programs.js";

export const EXPERIMENT = {
  score: "1\n",
  "up.md":
    "---\nmetric:\n  - name: score\n    script: cat score\n    direction: maximize\nedit: [score]\nreview: false\n---\nRaise the score.\n",
};

/** For each program: the variables that point it at a server, and its tools for a command and a new file. */
export const ACP_AGENTS = {
  gemini: {
    spec: "gemini:google/gemini-2.5-pro",
    env: (url) => ({ GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: url }),
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    write: (file_path, content) => ({ name: "write_file", input: { file_path, content } }),
  },
  opencode: {
    spec: "opencode:scripted/gpt-4.1",
    env: (url) => ({
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        model: "scripted/other",
        provider: {
          scripted: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: "dummy" },
            models: {
              other: {},
              thinker: { reasoning: true },
              "gpt-4.1": { cost: { input: 2, output: 8 }, limit: { context: 1e6, output: 1e4 } },
            },
          },
        },
      }),
    }),
    shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
    write: (filePath, content) => ({ name: "write", input: { filePath, content } }),
  },
  copilot: {
    spec: "copilot:openai/gpt-4.1",
    env: (url) => ({
      COPILOT_OFFLINE: "true",
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: "dummy",
    }),
    shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
    write: (path, file_text) => ({ name: "create", input: { path, file_text } }),
  },
};

/** Puts one real program on a project's PATH, set up to talk to a scripted model. */
export async function withAcpAgent(project, name, script) {
  // OpenCode first asks for a title, without tools.
  const server = await startModelServer((request) => (request.tools.length > 0 ? script(request) : "A title"));
  onTestFinished(server.close);
  symlinkSync(installed(name), join(project.bin, name));
  Object.assign(project.env, ACP_AGENTS[name].env(server.url));
  return server;
}
