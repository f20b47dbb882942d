// How each agent is pointed at a scripted model. `launch(url)` gives its command, the variables that it gets beyond
// PATH, HOME and TMPDIR, and the files in its home. `shell(command)` is a call of its shell tool.
import { installed } from "../test/real/programs.js";
import { PAWL } from "../test/support/project.ts";

const TASK = "Do the task.";
const CLAUDE_MODEL = "claude-sonnet-4-5";

export function pawl(name, ...flags) {
  return {
    name,
    shell: (command) => ({ name: "bash", input: { command } }),
    launch: (url) => ({
      command: [process.execPath, PAWL, "ask", TASK, "--permission-mode", "auto-accept", ...flags],
      env: { PAWL_BASE_URL: `${url}/v1`, PAWL_MODEL: CLAUDE_MODEL, ANTHROPIC_API_KEY: "dummy" },
    }),
  };
}

export function claude(name, ...flags) {
  return {
    name,
    shell: (command) => ({ name: "Bash", input: { command } }),
    launch: (url) => ({
      command: [installed("claude"), "-p", TASK, "--model", CLAUDE_MODEL, ...flags, "--allowedTools", "Bash"],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "dummy", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    }),
  };
}

export function codex(name, sandbox) {
  return {
    name,
    shell: (cmd) => ({ name: "exec_command", input: { cmd, login: false } }),
    launch: (url) => ({
      command: [installed("codex"), "exec", "--json", "-c", "approval_policy=never", "--sandbox", sandbox, TASK],
      env: { SCRIPTED_KEY: "dummy" },
      files: {
        ".codex/config.toml": `model = "gpt-5.5"
model_provider = "scripted"
model_providers.scripted = { name = "scripted", base_url = "${url}/v1", env_key = "SCRIPTED_KEY", wire_api = "responses" }
`,
      },
    }),
  };
}

export function pi(name) {
  return {
    name,
    shell: (command) => ({ name: "bash", input: { command } }),
    launch(url) {
      const scripted = { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "dummy", models: [{ id: "m" }] };
      return {
        command: [installed("pi"), "-p", "--mode", "json", "--offline", "--model", "scripted/m", TASK],
        files: { ".pi/agent/models.json": JSON.stringify({ providers: { scripted } }) },
      };
    },
  };
}
